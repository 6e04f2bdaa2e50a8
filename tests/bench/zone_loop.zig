//! zone_loop.c's loop through the Zig module. Prints the time for a zone, in ns.
const std = @import("std");
const ztrace = @import("ztrace");

const zones = 20_000_000;

noinline fn family() void {
    const parent = ztrace.zone(@src(), .{ .name = "parent" });
    defer parent.end();
    inline for (.{ "first", "second", "third" }) |name| {
        ztrace.zone(@src(), .{ .name = name }).end();
    }
}

pub fn main() !void {
    family();
    var timer = try std.time.Timer.start();
    for (0..zones / 4) |_| family();
    _ = std.c.printf("%f\n", @as(f64, @floatFromInt(timer.read())) / zones);
}
