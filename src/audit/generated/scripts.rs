//! The scripts by which generated programs take, renew and release their locks.

pub const SET_NX: &str = "if redis.call('setnx',KEYS[1],ARGV[1])==1 then \
    return redis.call('pexpire',KEYS[1],ARGV[2]) end return 0";
pub const EXISTS_THEN_SET: &str = "if redis.call('exists',KEYS[1])==1 then return 0 end \
    redis.call('set',KEYS[1],ARGV[1],'px',ARGV[2]) return 1";
pub const RELEASE: &str =
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0";
pub const RENEW: &str = "if redis.call('get',KEYS[1])==ARGV[1] then \
    return redis.call('pexpire',KEYS[1],ARGV[2]) end return 0";
pub const ENTER: &str = "if redis.call('exists',KEYS[1])==1 and redis.call('hexists',KEYS[1],ARGV[1])==0 \
    then return 0 end redis.call('hincrby',KEYS[1],ARGV[1],1) return redis.call('pexpire',KEYS[1],ARGV[2])";
pub const STAY: &str = "if redis.call('hexists',KEYS[1],ARGV[1])==0 then return 0 end \
    return redis.call('pexpire',KEYS[1],ARGV[2])";
pub const LEAVE: &str = "if redis.call('get',KEYS[2]) or redis.call('hexists',KEYS[1],ARGV[1])==0 then \
    return 0 end redis.call('set',KEYS[2],1,'px',50) \
    if redis.call('hincrby',KEYS[1],ARGV[1],-1)>0 then return 0 end return redis.call('del',KEYS[1])";
/// As `LEAVE`, with no marker key.
pub const LEAVE_UNMARKED: &str = "if redis.call('hexists',KEYS[1],ARGV[1])==0 then return 0 end \
    if redis.call('hincrby',KEYS[1],ARGV[1],-1)>0 then return 0 end return redis.call('del',KEYS[1])";
