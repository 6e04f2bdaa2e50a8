-- Something of each kind for traced_lua.c: time, memory, an error, a coroutine, code in a string.
local function crunch(rounds)
  local total = 0
  for i = 1, rounds do total = total + i % 7 end
  return total
end

local function hoard(count)
  local kept = {}
  for i = 1, count do
    kept[i] = string.rep("x", 10000 + i)
  end
  return kept
end

local function fail(depth)
  if depth == 0 then error("too deep") end
  fail(depth - 1)
end

local function count()
  for i = 1, 2 do coroutine.yield(i) end
end

local triple = load("local number = ...\nreturn number * 3")

crunch(400000)
local kept = hoard(100)
pcall(fail, 2)
for number in coroutine.wrap(count) do
  print(triple(number) + #kept)
end
