//! zig build-exe -lc -cflags -DZTRACE_IMPLEMENTATION -- -x c ../../ztrace.h -x none main.zig
const std = @import("std");
const ztrace = @import("ztrace.zig");

noinline fn parse(word: []const u8) !i64 {
    const zone = ztrace.zone(@src(), .{ .stack = true });
    defer zone.end();
    zone.text(word);
    const number = try std.fmt.parseInt(i64, word, 10);
    zone.value(@src(), "number", number);
    return number;
}

noinline fn complain(word: []const u8) void {
    ztrace.message(@src(), .{ .level = .warning, .stack = true }, word);
}

noinline fn sum(allocator: std.mem.Allocator, line: []const u8) !i64 {
    const zone = ztrace.zone(@src(), .{ .name = "sum a line", .category = "math", .color = 0x3080f0 });
    defer zone.end();
    var numbers: std.ArrayList(i64) = .empty;
    defer numbers.deinit(allocator);
    var words = std.mem.splitScalar(u8, line, ' ');
    while (words.next()) |word| {
        if (parse(word)) |number| try numbers.append(allocator, number) else |_| complain(word);
    }
    const adding = ztrace.zone(@src(), .{ .name = "add" });
    defer adding.end();
    var total: i64 = 0;
    for (numbers.items) |number| total += number;
    return total;
}

pub fn main() !void {
    var traced: ztrace.TracedAllocator("numbers") = .{ .parent = std.heap.c_allocator };
    ztrace.threadName("zig");
    for ([_][]const u8{ "1 2 3", "40 two 2" }) |line| {
        const total = try sum(traced.allocator(), line);
        ztrace.plot(@src(), .{ .name = "total" }, @floatFromInt(total));
        ztrace.frame();
    }
}
