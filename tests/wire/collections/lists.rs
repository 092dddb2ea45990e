use super::play;

#[test]
fn a_list_changes_at_both_ends() {
    play(
        "LPUSHX l a => :0
         RPUSH l a b c => :3 | rpush:l
         LPUSH l y z => :5 | lpush:l
         RPUSHX l d => :6 | rpush:l
         LPOP l => 'z' | lpop:l
         RPOP l 2 => *2 'd' 'c' | rpop:l
         LPOP l 0 => *0
         LPOP l -1 => -ERR value is out of range, must be positive
         LLEN l => :3
         RPOP l 9 => *3 'b' 'a' 'y' | rpop:l del:l
         LPOP l => $-1
         LPOP l 1 => *-1",
    );
}

#[test]
fn indexes_count_from_either_end() {
    play(
        "RPUSH l a b c d => :4 | rpush:l
         LINDEX l -1 => 'd'
         LINDEX l -5 => $-1
         LSET l -4 A => +OK | lset:l
         LSET l 4 x => -ERR index out of range
         LSET l 4294967298 C => +OK | lset:l
         LSET no 0 x => -ERR no such key
         LINSERT l AFTER b B => :5 | linsert:l
         LINSERT l BEFORE zz x => :-1
         LRANGE l -9223372036854775808 9223372036854775807 => *5 'A' 'b' 'B' 'C' 'd'
         LRANGE l 0 -6 => *0
         LTRIM l 1 -2 => +OK | ltrim:l
         LRANGE l 0 -1 => *3 'b' 'B' 'C'
         LTRIM l 1 0 => +OK | ltrim:l del:l",
    );
}

#[test]
fn copies_are_found_and_removed_from_either_end() {
    play(
        "RPUSH l a b a c a => :5 | rpush:l
         LPOS l a RANK -2 => :2
         LPOS l a COUNT 0 => *3 :0 :2 :4
         LPOS l a COUNT 0 RANK -1 MAXLEN 3 => *2 :4 :2
         LPOS l zz => $-1
         LPOS l a COUNT -1 => -ERR COUNT can't be negative
         LREM l -2 a => :2 | lrem:l
         LRANGE l 0 -1 => *3 'a' 'b' 'c'
         LREM l 0 a => :1 | lrem:l",
    );
}

#[test]
fn a_move_loses_neither_element_nor_lease() {
    play(
        "RPUSH l a => :1 | rpush:l
         SET s x => +OK | set:s
         LMOVE l s LEFT LEFT => -WRONGTYPE Operation against a key holding the wrong kind of value
         PEXPIREAT l 99999999999999 => :1 | expire:l
         RPOPLPUSH l l => 'a' | lpush:l rpop:l
         PEXPIRETIME l => :99999999999999
         LMOVE l m LEFT RIGHT => 'a' | rpush:m lpop:l del:l
         LMOVE l s LEFT LEFT => $-1",
    );
}

#[test]
fn a_pop_takes_from_the_first_list_with_elements() {
    play(
        "RPUSH l a b c d => :4 | rpush:l
         LMPOP 2 no l RIGHT COUNT 2 => *2 'l' *2 'd' 'c' | rpop:l
         LMPOP 1 no LEFT => *-1
         LMPOP 0 l LEFT => -ERR numkeys should be greater than 0
         LMPOP 9 l LEFT => -ERR syntax error
         LMPOP 1 l LEFT COUNT 0 => -ERR count should be greater than 0
         BLPOP no l 0 => *2 'l' 'a' | lpop:l
         BLPOP l -1 => -ERR timeout is negative
         BLMPOP 0 1 l LEFT => *2 'l' *1 'b' | lpop:l del:l",
    );
}

#[test]
fn nothing_blocks_in_a_transaction() {
    play(
        "MULTI => +OK
         BRPOP no 0 => +QUEUED
         BLMOVE no to LEFT LEFT 0 => +QUEUED
         BLMPOP 0 1 no LEFT => +QUEUED
         BZPOPMIN no 0 => +QUEUED
         EXEC => *4 *-1 $-1 *-1 *-1",
    );
}
