//! The entry point for fuzzing our Lua libraries.

use bstr::ByteSlice;

use crate::resp::{Protocol, Reply};
use crate::script::cache::{Cache, LoadedBy};
use crate::script::engine::run;
use crate::script::host::{Host, Invocation};

/// Errors are expected, so only a broken round trip or a panic is a finding. The first trip may
/// change a value, as by rounding it; the second may not.
const DRIVER: &str = r#"
local whole, format, data = unpack(ARGV)
local function same(a, b)
  if type(a) ~= 'table' or type(b) ~= 'table' then return a == b or (a ~= a and b ~= b) end
  for k, v in pairs(a) do if type(k) ~= 'table' and not same(v, b[k]) then return false end end
  for k in pairs(b) do if type(k) ~= 'table' and a[k] == nil then return false end end
  return true
end
for _, codec in ipairs({{cjson.decode, cjson.encode}, {cmsgpack.unpack, cmsgpack.pack}}) do
  local decode, encode = unpack(codec)
  local function trip(value) return (decode(encode(value))) end
  local ok, once = pcall(function() return trip((decode(whole))) end)
  if ok and not same(once, trip(once)) then return redis.status_reply('CHANGED') end
end
pcall(cmsgpack.unpack_limit, data, #format, format:byte())
pcall(struct.size, format)
pcall(struct.pack, format, data, data:byte(1, 20))
pcall(function() struct.pack(format, struct.unpack(format, data)) end)
for _, operation in pairs(bit) do pcall(operation, format, data) end
pcall(string.find, data, format)
pcall(string.gsub, data, format, data)
pcall(function() for _ in data:gmatch(format) do end end)
"#;

/// Kills a script after a few million instructions: a pattern can take exponential time.
struct KillingHost {
    checks_left: u32,
}

impl Host for KillingHost {
    fn call(&mut self, _: &[&[u8]], _: &mut Reply) {
        unreachable!("the driver calls no command");
    }

    fn check(&self, _: &[&[u8]]) -> Result<bool, Vec<u8>> {
        unreachable!("the driver checks no command");
    }

    fn is_killed(&mut self) -> bool {
        self.checks_left -= 1;
        self.checks_left == 0
    }
}

/// Reads `data` as JSON, as MessagePack, and as a `struct` format or a pattern on its first line
/// with the data or subject after it.
pub fn fuzz_libraries(data: &[u8]) {
    let (format, rest) = data.split_once_str("\n").unwrap_or((data, b""));
    let script = Cache::default().load(DRIVER.as_bytes(), LoadedBy::Load).expect("it compiles");
    let argv = &[data, format, rest];
    let invocation = Invocation { keys: &[], argv, memory_bytes_max: 64 << 20, use_plan: false };
    let mut reply = Reply::new(Protocol::Resp2);
    run(&script, invocation, &mut KillingHost { checks_left: 30 }, &mut reply);
    let expected = ["$-1", "-ERR Script killed", "-ERR Script used more"];
    let reply = reply.bytes().as_bstr();
    assert!(expected.iter().any(|start| reply.starts_with_str(start)), "{reply:?}");
}
