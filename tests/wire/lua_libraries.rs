//! The libraries that scripts can use. The tables hold what Redis 8.8 answers.

use crate::scripts::Lua;

#[test]
fn cjson_encodes() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return cjson.encode({1, 'a', true, cjson.null, {}, {a = {2}}})",
            "$30\r\n[1,\"a\",true,null,{},{\"a\":[2]}]\r\n",
        ),
        (
            "return cjson.encode({1e14, 0.1, 1/3, 1e-5, 2^53})",
            "$53\r\n[1e+14,0.1,0.33333333333333,1e-05,9.007199254741e+15]\r\n",
        ),
        (
            "return cjson.encode('\\0\\b\\t\\n\\f\\r\"\\\\/\\127\\200')",
            "$31\r\n\"\\u0000\\b\\t\\n\\f\\r\\\"\\\\\\/\\u007f\u{c8}\"\r\n",
        ),
        ("return cjson.encode({[3] = 1})", "$13\r\n[null,null,1]\r\n"),
        ("return cjson.encode({[1.5] = 1})", "$9\r\n{\"1.5\":1}\r\n"),
    ]);
    lua.raises(&[
        (
            "cjson.encode({[100] = 1})",
            "ERR user_script:1: Cannot serialise table: excessively sparse array",
        ),
        (
            "cjson.encode({[true] = 1})",
            "ERR user_script:1: Cannot serialise boolean: table key must be a number or string",
        ),
        ("cjson.encode(type)", "ERR user_script:1: Cannot serialise function: type not supported"),
        ("cjson.encode(0/0)", "ERR user_script:1: Cannot serialise number: must not be NaN or Inf"),
        (
            "local t = {} t[1] = t cjson.encode(t)",
            "ERR user_script:1: Cannot serialise, excessive nesting (1001)",
        ),
        ("cjson.encode()", "ERR user_script:1: bad argument #1 to 'encode' (expected 1 argument)"),
    ]);
}

#[test]
fn cjson_decodes() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return cjson.decode(' [1.5e1, \"a\", {\"k\": 1}, [true]] ')",
            "*4\r\n:15\r\n$1\r\na\r\n*0\r\n*1\r\n:1\r\n",
        ),
        ("return cjson.decode('{\"k\": null}').k == cjson.null", ":1\r\n"),
        (
            "return cjson.decode('\"\\\\ud83d\\\\ude00\\\\u0000\\\\/\"')",
            "$6\r\n\u{f0}\u{9f}\u{98}\u{80}\x00/\r\n",
        ),
        (
            "return table.concat(cjson.decode('[+1, 0x10, 007, 1., -inf]'), ' ')",
            "$13\r\n1 16 7 1 -inf\r\n",
        ),
    ]);
    lua.raises(&[("cjson.decode('')", "ERR user_script:1: Expected value but found T_END at character 1"), ("cjson.decode('[1,]')", "ERR user_script:1: Expected value but found T_ARR_END at character 4"), ("cjson.decode('[1 2]')", "ERR user_script:1: Expected comma or array end but found T_NUMBER at character 4"), ("cjson.decode('{1')", "ERR user_script:1: Expected object key string but found T_NUMBER at character 2"), ("cjson.decode('{\"a\" 1')", "ERR user_script:1: Expected colon but found T_NUMBER at character 6"), ("cjson.decode('1 true')", "ERR user_script:1: Expected the end but found T_BOOLEAN at character 3"), ("cjson.decode('\"abc')", "ERR user_script:1: Expected value but found unexpected end of string at character 5"), ("cjson.decode('\"\\\\q\"')", "ERR user_script:1: Expected value but found invalid escape code at character 2"), ("cjson.decode('\"\\\\ud800\"')", "ERR user_script:1: Expected value but found invalid unicode escape code at character 2"), ("cjson.decode('-')", "ERR user_script:1: Expected value but found invalid number at character 1"), ("cjson.decode('1\\0')", "ERR user_script:1: JSON parser does not support UTF-16 or UTF-32"), ("cjson.decode(('['):rep(1001))", "ERR user_script:1: Found too many nested data structures (1001) at character 1001")]);
}

#[test]
fn cjson_has_settings() {
    let mut lua = Lua::resp2();
    lua.answers(&[("return {cjson.encode_sparse_array()}", "*3\r\n$-1\r\n:2\r\n:10\r\n"), ("local j = cjson.new() j.encode_sparse_array(true) return j.encode({[99] = 1})", "$8\r\n{\"99\":1}\r\n"), ("local j = cjson.new() j.encode_number_precision(3) return j.encode(1234) .. cjson.encode(1234)", "$12\r\n1.23e+031234\r\n"), ("local j = cjson.new() j.encode_invalid_numbers('null') return j.encode(1/0)", "$4\r\nnull\r\n"), ("local j = cjson.new() j.decode_array_with_array_mt(true) return j.encode(j.decode('[[],{}]'))", "$7\r\n[[],{}]\r\n")]);
    lua.raises(&[("local j = cjson.new() j.decode_invalid_numbers('off') j.decode('01')", "ERR user_script:1: Expected value but found invalid number at character 1"), ("local j = cjson.new() j.encode_max_depth(1) j.encode({{}})", "ERR user_script:1: Cannot serialise, excessive nesting (2)"), ("local j = cjson.new() j.decode_max_depth(1) j.decode('[[]]')", "ERR user_script:1: Found too many nested data structures (2) at character 2"), ("cjson.encode_number_precision(15)", "ERR user_script:1: bad argument #1 to 'encode_number_precision' (expected integer between 1 and 14)"), ("cjson.encode_keep_buffer('null')", "ERR user_script:1: bad argument #1 to 'encode_keep_buffer' (invalid option 'null')")]);
}

#[test]
fn cmsgpack_packs_in_the_fewest_bytes() {
    let mut lua = Lua::resp2();
    lua.answers(&[("return cmsgpack.pack(nil, true, type, 'ab')", "$6\r\n\u{c0}\u{c3}\u{c0}\u{a2}ab\r\n"), ("return cmsgpack.pack(127, 128, 256, 65536, 2^32)", "$20\r\n\x7f\u{cc}\u{80}\u{cd}\x01\x00\u{ce}\x00\x01\x00\x00\u{cf}\x00\x00\x00\x01\x00\x00\x00\x00\r\n"), ("return cmsgpack.pack(-32, -33, -129, -32769, -2^31 - 1)", "$20\r\n\u{e0}\u{d0}\u{df}\u{d1}\u{ff}\x7f\u{d2}\u{ff}\u{ff}\x7f\u{ff}\u{d3}\u{ff}\u{ff}\u{ff}\u{ff}\x7f\u{ff}\u{ff}\u{ff}\r\n"), ("return cmsgpack.pack(1.5, 0.1, 2^63)", "$19\r\n\u{ca}?\u{c0}\x00\x00\u{cb}?\u{b9}\u{99}\u{99}\u{99}\u{99}\u{99}\u{9a}\u{ca}_\x00\x00\x00\r\n"), ("return cmsgpack.pack({}, {7}, {a = 1}, {[2] = 1})", "$10\r\n\u{90}\u{91}\x07\u{81}\u{a1}a\x01\u{81}\x02\x01\r\n"), ("return cmsgpack.pack(('x'):rep(32)):sub(1, 3)", "$3\r\n\u{d9} x\r\n"), ("return cmsgpack.pack({('x'):rep(16):byte(1, -1)}):sub(1, 4)", "$4\r\n\u{dc}\x00\x10x\r\n"), ("local t = {} t[1] = t return #cmsgpack.pack(t)", ":17\r\n")]);
    lua.raises(&[(
        "cmsgpack.pack()",
        "ERR user_script:1: bad argument #0 to 'pack' (MessagePack pack needs input.)",
    )]);
}

#[test]
fn cmsgpack_unpacks_whole_or_in_steps() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return {cmsgpack.unpack(cmsgpack.pack(-129, 2^32, {'a', {true}}))}",
            "*3\r\n:-129\r\n:4294967296\r\n*2\r\n$1\r\na\r\n*1\r\n:1\r\n",
        ),
        ("return cmsgpack.unpack(cmsgpack.pack({k = 0.25})).k * 4", ":1\r\n"),
        ("return {cmsgpack.unpack_one('\\1\\2\\3')}", "*2\r\n:1\r\n:1\r\n"),
        ("return {cmsgpack.unpack_one('\\1\\2\\3', 2)}", "*2\r\n:-1\r\n:3\r\n"),
        ("return {cmsgpack.unpack_limit('\\1\\2\\3', 2)}", "*3\r\n:2\r\n:1\r\n:2\r\n"),
    ]);
    lua.raises(&[("cmsgpack.unpack_one('\\1', 4)", "ERR user_script:1: Start offset 4 greater than input length 1."), ("cmsgpack.unpack('\\221\\255\\255\\255\\255')", "ERR user_script:1: Missing bytes in input."), ("cmsgpack.unpack('\\196\\1a')", "ERR user_script:1: Bad data format in input."), ("cmsgpack.unpack('\\129\\192\\1')", "ERR table index is nil"), ("cmsgpack.unpack(('\\1'):rep(9000))", "ERR user_script:1: stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")]);
}

#[test]
fn struct_packs() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        (
            "return struct.pack('bH>Hxi3', -1, 1, 1, -2)",
            "$9\r\n\u{ff}\x01\x00\x00\x01\x00\u{ff}\u{ff}\u{fe}\r\n",
        ),
        (
            "return struct.pack('>!4bfd', 1, 2, 3)",
            "$16\r\n\x01\x00\x00\x00@\x00\x00\x00@\x08\x00\x00\x00\x00\x00\x00\r\n",
        ),
        ("return struct.pack('sc2c0', 'a', 'xyz', 'qq')", "$6\r\na\x00xyqq\r\n"),
        ("return struct.size('!8bdxc3')", ":20\r\n"),
    ]);
    lua.raises(&[
        (
            "struct.pack('i')",
            "ERR user_script:1: bad argument #2 to 'pack' (number expected, got nil)",
        ),
        (
            "struct.pack('c5', 'a')",
            "ERR user_script:1: bad argument #3 to 'pack' (string too short)",
        ),
        (
            "struct.pack('z')",
            "ERR user_script:1: bad argument #1 to 'pack' (invalid format option 'z')",
        ),
        ("struct.pack('i33', 1)", "ERR user_script:1: integral size 33 is larger than limit of 32"),
        ("struct.pack('!3')", "ERR user_script:1: alignment 3 is not a power of 2"),
        (
            "struct.size('s')",
            "ERR user_script:1: bad argument #1 to 'size' (option 's' has no fixed size)",
        ),
    ]);
}

#[test]
fn struct_unpacks_and_gives_the_next_position() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return {struct.unpack('>hH', '\\255\\254\\255\\254')}", "*3\r\n:-2\r\n:65534\r\n:5\r\n"),
        ("return {struct.unpack('Bc0s', '.\\2abc\\0', 2)}", "*3\r\n$2\r\nab\r\n$1\r\nc\r\n:7\r\n"),
        (
            "return {struct.unpack('dL', struct.pack('dL', -7, 2^40))}",
            "*3\r\n:-7\r\n:1099511627776\r\n:17\r\n",
        ),
    ]);
    lua.raises(&[
        (
            "struct.unpack('i', 'a')",
            "ERR user_script:1: bad argument #2 to 'unpack' (data string too short)",
        ),
        ("struct.unpack('s', 'a')", "ERR user_script:1: unfinished string in data"),
        ("struct.unpack('c0', 'a')", "ERR user_script:1: format 'c0' needs a previous size"),
        (
            "struct.unpack('b', 'a', 0)",
            "ERR user_script:1: bad argument #3 to 'unpack' (offset must be 1 or greater)",
        ),
    ]);
}

#[test]
fn bit_works_on_32_bits() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return {bit.tobit(2^32 + 5), bit.tobit(2.5), bit.bnot(0)}", "*3\r\n:5\r\n:2\r\n:-1\r\n"),
        ("return {bit.band(7, 6, 3), bit.bor(1, 4), bit.bxor(5, 1)}", "*3\r\n:2\r\n:5\r\n:4\r\n"),
        (
            "return {bit.lshift(1, 31), bit.rshift(-1, 28), bit.arshift(-256, 4)}",
            "*3\r\n:-2147483648\r\n:15\r\n:-16\r\n",
        ),
        ("return {bit.rol(1, 33), bit.ror(2, 1), bit.bswap(1)}", "*3\r\n:2\r\n:1\r\n:16777216\r\n"),
        (
            "return {bit.tohex(255), bit.tohex(255, -3), bit.tohex(1, -2^31)}",
            "*3\r\n$8\r\n000000ff\r\n$3\r\n0FF\r\n$8\r\n00000001\r\n",
        ),
    ]);
    lua.raises(&[(
        "bit.band(1, {})",
        "ERR user_script:1: bad argument #2 to 'band' (number expected, got table)",
    )]);
}

#[test]
fn patterns_find_and_replace() {
    let mut lua = Lua::resp2();
    lua.answers(&[
        ("return {('lock:7'):find('(%a+):(%d)')}", "*4\r\n:1\r\n:6\r\n$4\r\nlock\r\n$1\r\n7\r\n"),
        ("return {('a.b'):gsub('%p', '[%0]')}", "*2\r\n$5\r\na[.]b\r\n:1\r\n"),
        ("return (('a b'):gsub('%a', {a = 1}))", "$3\r\n1 b\r\n"),
        (
            "local t = {} for w in ('a,b'):gfind('[^,]+') do t[#t + 1] = w end return t",
            "*2\r\n$1\r\na\r\n$1\r\nb\r\n",
        ),
    ]);
    lua.raises(&[
        ("return ('a'):find('[a')", "ERR user_script:1: malformed pattern (missing ']')"),
        ("return ('a'):gsub('a', '%2')", "ERR user_script:1: invalid capture index"),
        (
            "return ('a'):find({})",
            "ERR user_script:1: bad argument #1 to 'find' (string expected, got table)",
        ),
    ]);
}
