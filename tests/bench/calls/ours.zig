//! Every function of the Zig module, under the labels of ours.c.
const std = @import("std");
const ztrace = @import("ztrace");
const c = @cImport(@cInclude("loop.h"));

pub const _start = {};

fn noise(i: c_long) u32 {
    return c.noise(i);
}

fn text(i: c_long, among: u32) []const u8 {
    const which = noise(i) % among;
    return c.texts[which][0..c.text_sizes[which]];
}

var arena: [1 << 20]u8 = undefined;
var fixed = std.heap.FixedBufferAllocator.init(&arena);
var traced: ztrace.TracedAllocator("pool") = .{ .parent = fixed.allocator() };

const rounds = struct {
    pub fn @"ztrace_begin, _end"(_: ztrace.Zone, _: c_long) void {
        ztrace.zone(@src(), .{}).end();
    }
    pub fn @"ZONE with a stack"(_: ztrace.Zone, _: c_long) void {
        ztrace.zone(@src(), .{ .stack = true }).end();
    }
    pub fn ztrace_zone_text_n(outer: ztrace.Zone, i: c_long) void {
        outer.text(text(i, 4096));
    }
    pub fn ztrace_zone_name_n(outer: ztrace.Zone, i: c_long) void {
        outer.rename(text(i, 64));
    }
    pub fn ztrace_zone_int(outer: ztrace.Zone, i: c_long) void {
        outer.value(@src(), "value", noise(i));
    }
    pub fn ztrace_message_n(_: ztrace.Zone, i: c_long) void {
        ztrace.message(@src(), .{}, text(i, 4096));
    }
    pub fn ztrace_plot(_: ztrace.Zone, i: c_long) void {
        ztrace.plot(@src(), .{ .name = "plot" }, @as(f64, @floatFromInt(noise(i))) * 0.37);
    }
    pub fn ztrace_frame(_: ztrace.Zone, _: c_long) void {
        ztrace.frame();
    }
    pub fn @"the same, with a stack"(_: ztrace.Zone, i: c_long) void {
        const allocator = traced.allocator();
        const block = allocator.rawAlloc(16 + noise(i) % 15 * 16, .@"16", 0).?;
        allocator.rawFree(block[0 .. 16 + noise(i) % 15 * 16], .@"16", 0);
    }
    pub fn @"ztrace_thread_name, _n"(_: ztrace.Zone, i: c_long) void {
        ztrace.threadName(text(i, 4096));
        ztrace.threadName(text(i, 64));
    }
};

fn Call(comptime label: [:0]const u8) type {
    return struct {
        const call: c.struct_call = .{ .label = label, .loop = loop };

        fn loop(from: c_long, to: c_long) callconv(.c) void {
            const outer = ztrace.zone(@src(), .{ .name = "loop" });
            defer outer.end();
            var i = from;
            while (i < to) : (i += 1) @field(rounds, label)(outer, i);
        }
    };
}

fn addCalls() callconv(.c) void {
    inline for (@typeInfo(rounds).@"struct".decls) |round| c.add_call(&Call(round.name).call);
}

export const constructor: *const fn () callconv(.c) void linksection(".init_array") = addCalls;
