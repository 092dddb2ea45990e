-- Runs once in each VM. Drops what scripts may not have, hides every shared table behind an
-- empty, read-only proxy, and returns the real table of globals.
local refuse_write, refuse_missing, proxy_mark = ...
local globals, setfenv = _G, setfenv

for _, name in ipairs({ "dofile", "getfenv", "loadfile", "newproxy", "print", "setfenv" }) do
  globals[name] = nil
end
os = { clock = os.clock }

-- `shown` is what getmetatable answers, with false for nil.
local function protect(real, shown)
  return setmetatable({}, {
    [0] = proxy_mark,
    __index = real,
    __newindex = refuse_write,
    __metatable = shown,
  })
end

for name, value in pairs(globals) do
  if type(value) == "table" and value ~= globals then
    globals[name] = protect(value, false)
  end
end

getmetatable("").__metatable = protect({ __index = string }, false)

local missing = { __index = refuse_missing }
_G = protect(globals, protect(missing, false))
setmetatable(globals, missing)
setfenv(0, _G)
return globals
