use super::play;

#[test]
fn a_small_hash_keeps_insertion_order() {
    play(
        "HSET h c 1 a 2 b 3 => :3 | hset:h
         HDEL h a zz => :1 | hdel:h
         HSET h a 4 c longer => :1 | hset:h
         HGETALL h => *6 'c' 'longer' 'b' '3' 'a' '4'
         HKEYS h => *3 'c' 'b' 'a'
         HVALS h => *3 'longer' '3' '4'
         HSCAN h 0 COUNT 1 => *2 '0' *6 'c' 'longer' 'b' '3' 'a' '4'
         HSCAN h 0 MATCH [ab] NOVALUES => *2 '0' *2 'b' 'a'
         HLEN h => :3
         HSTRLEN h c => :6
         HEXISTS h zz => :0
         HMGET h a zz => *2 '4' $-1
         HELLO 3
         HGETALL h => %3 'c' 'longer' 'b' '3' 'a' '4'
         HRANDFIELD h 5 WITHVALUES => *3 *2 'c' 'longer' *2 'b' '3' *2 'a' '4'",
    );
}

#[test]
fn a_hash_goes_with_its_last_field() {
    play(
        "HINCRBY lock ada 1 => :1 | hincrby:lock
         HINCRBY lock ada 1 => :2 | hincrby:lock
         HSETNX lock ada 9 => :0
         HMSET lock bob 1 => +OK | hset:lock
         HGETDEL lock FIELDS 3 bob bob zz => *3 '1' $-1 $-1 | hdel:lock
         HGET lock ada => '2'
         HDEL lock ada => :1 | hdel:lock del:lock
         EXISTS lock => :0
         HGETDEL lock FIELDS 1 ada => *1 $-1",
    );
}

#[test]
fn fields_are_set_if_none_or_all_exist() {
    play(
        "HSETEX h FXX FIELDS 1 a 1 => :0
         EXISTS h => :0
         HSETEX h FNX FIELDS 2 a 1 b 2 => :1 | hset:h
         HSETEX h FNX FIELDS 2 b 0 c 0 => :0
         HSETEX h FIELDS 1 a 3 FXX KEEPTTL => :1 | hset:h
         HGETEX h PERSIST FIELDS 2 a c => *2 '3' $-1
         HGETEX h FIELDS 2 a => -ERR wrong number of arguments
         HSETEX h FNX FXX FIELDS 1 a 1 => -ERR Only one of FXX or FNX arguments can be specified",
    );
}

#[test]
fn a_refused_hash_command_changes_nothing() {
    play(
        "HSET h a 1 b => -ERR wrong number of arguments for 'hset' command
         HINCRBY h a x => -ERR value is not an integer or out of range
         HINCRBYFLOAT h a inf => -ERR value is NaN or Infinity
         EXISTS h => :0
         HSET h word x big 9223372036854775807 => :2 | hset:h
         HINCRBY h word 1 => -ERR hash value is not an integer
         HINCRBY h big 1 => -ERR increment or decrement would overflow
         HINCRBYFLOAT h word 1 => -ERR hash value is not a float
         HGETDEL h FIELDS 2 word => -ERR The `numfields` parameter must match the number of arguments
         HSCAN h 0 COUNT 0 => -ERR syntax error
         HRANDFIELD h 1 WITHSCORES => -ERR syntax error
         HGETALL h => *4 'word' 'x' 'big' '9223372036854775807'",
    );
}

#[test]
fn decimals_add_up_as_long_doubles() {
    play(
        "INCRBYFLOAT f 0.1 => '0.1' | incrbyfloat:f
         INCRBYFLOAT f 0.2 => '0.3' | incrbyfloat:f
         INCRBYFLOAT f 1000 => '1000.29999999999999999' | incrbyfloat:f
         INCRBYFLOAT f inf => -ERR increment would produce NaN or Infinity
         INCRBYFLOAT f nan => -ERR value is not a valid float
         INCRBYFLOAT f 1e5000 => -ERR value is not a valid float
         HINCRBYFLOAT h a -1e-30 => '0' | hincrbyfloat:h
         HINCRBYFLOAT h a 1e30 => '1000000000000000000024696061952' | hincrbyfloat:h
         HINCRBYFLOAT h b -0x1.8p1 => '-3' | hincrbyfloat:h
         HINCRBYFLOAT h c 0.000003814697265625 => '0.00000381469726562' | hincrbyfloat:h
         SET t 1 PXAT 99999999999999 => +OK | set:t expire:t
         INCRBYFLOAT t 5.0e3 => '5001' | incrbyfloat:t
         PEXPIRETIME t => :99999999999999",
    );
}
