use super::play;

#[test]
fn conditions_decide_what_is_added() {
    play(
        "ZADD z XX 1 a => :0
         ZADD z 1 a 2 b => :2 | zadd:z
         ZADD z NX 5 a 3 c => :1 | zadd:z
         ZADD z GT CH 0 a 4 b => :1 | zadd:z
         ZADD z LT INCR 1 a => $-1
         ZINCRBY z 0.5 a => '1.5' | zincr:z
         ZADD z 9 a x b => -ERR value is not a valid float
         ZADD z NX GT 1 a => -ERR GT, LT, and/or NX options at the same time are not compatible
         ZADD z inf c => :0 | zadd:z
         ZINCRBY z -inf c => -ERR resulting score is not a number (NaN)
         ZADD z -0 d => :1 | zadd:z
         ZMSCORE z a b c d zz => *5 '1.5' '4' 'inf' '0' $-1",
    );
}

#[test]
fn ranges_go_by_rank_or_score() {
    play(
        "ZADD z 1 a 2 b 2 c 3 d => :4 | zadd:z
         ZRANGE z 1 -2 WITHSCORES => *4 'b' '2' 'c' '2'
         ZREVRANGE z 0 1 => *2 'd' 'c'
         ZRANGEBYSCORE z (1 +inf LIMIT 1 -1 => *2 'c' 'd'
         ZRANGE z 3 (1 BYSCORE REV LIMIT 1 5 => *2 'c' 'b'
         ZREVRANGEBYSCORE z 1 3 => *0
         ZCOUNT z 2 (3 => :2
         ZCOUNT z nan 1 => -ERR min or max is not a float
         ZRANGESTORE d z 0 1 REV => :2 | zrangestore:d
         ZREVRANK z a WITHSCORE => *2 :3 '1'
         ZRANK z zz WITHSCORE => *-1
         ZREMRANGEBYSCORE z 2 2 => :2 | zremrangebyscore:z
         ZREMRANGEBYRANK z -1 -1 => :1 | zremrangebyrank:z
         ZREM z a => :1 | zrem:z del:z
         HELLO 3
         ZRANGE d 0 -1 WITHSCORES => *2 *2 'c' ,2 *2 'd' ,3
         ZSCAN d 0 => *2 '0' *4 'c' '2' 'd' '3'
         ZSCORE d d => ,3",
    );
}

#[test]
fn ranges_go_by_name() {
    play(
        "ZADD z 0 a 0 b 0 c 0 d => :4 | zadd:z
         ZRANGEBYLEX z (a [c => *2 'b' 'c'
         ZREVRANGEBYLEX z + [b LIMIT 1 1 => *1 'c'
         ZLEXCOUNT z + - => :0
         ZLEXCOUNT z a b => -ERR min or max not valid string range item
         ZREMRANGEBYLEX z - (c => :2 | zremrangebylex:z
         ZCARD z => :2",
    );
}

#[test]
fn pops_take_the_lowest_or_highest() {
    play(
        "ZADD z 1 a 2 b 3 c 4 d 5 e 6 f 7 g => :7 | zadd:z
         ZPOPMIN z => *2 'a' '1' | zpopmin:z
         ZPOPMAX z 2 => *4 'g' '7' 'f' '6' | zpopmax:z
         ZMPOP 2 no z MIN => *2 'z' *1 *2 'b' '2' | zpopmin:z
         HELLO 3
         ZPOPMIN z 1 => *1 *2 'c' ,3 | zpopmin:z
         BZPOPMAX no z 0 => *3 'z' 'e' ,5 | zpopmax:z
         BZMPOP 0 1 z MAX COUNT 5 => *2 'z' *1 *2 'd' ,4 | zpopmax:z del:z
         ZPOPMIN z => *0",
    );
}

#[test]
fn sorted_sets_and_sets_combine() {
    play(
        "ZADD z 1 a 2 b inf c => :3 | zadd:z
         SADD s b c d => :3 | sadd:s
         ZUNION 2 z s WEIGHTS 0 3 WITHSCORES => *8 'a' '0' 'b' '3' 'c' '3' 'd' '3'
         ZINTER 2 z s AGGREGATE MAX WITHSCORES => *4 'b' '2' 'c' 'inf'
         ZINTER 2 z s AGGREGATE COUNT WITHSCORES => *4 'b' '2' 'c' '2'
         ZDIFF 2 z s => *1 'a'
         ZINTERCARD 2 z s LIMIT 1 => :1
         ZUNIONSTORE d 2 z s AGGREGATE MIN => :4 | zunionstore:d
         ZINTERSTORE d 2 d z => :3 | zinterstore:d
         ZDIFFSTORE d 2 d z => :0 | del:d
         ZUNION 0 z => -ERR at least 1 input key is needed for 'zunion' command
         ZUNION 9 z => -ERR syntax error
         ZUNION 1 z WEIGHTS x => -ERR weight value is not a float",
    );
}
