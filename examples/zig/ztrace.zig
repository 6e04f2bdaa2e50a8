//! ztrace for Zig. Link ztrace.h's implementation and libc, and import this file.
//!
//!     const zone = ztrace.zone(@src(), .{ .name = "parse" });
//!     defer zone.end();
const std = @import("std");
const SourceLocation = std.builtin.SourceLocation;

extern fn ztrace_site_n([*]const u8, usize, [*]const u8, usize, [*]const u8, usize, u32, [*]const u8, usize, u64) u32;
extern fn ztrace_begin(site: u32) void;
extern fn ztrace_end() void;
extern fn ztrace_zone_text_n(text: [*]const u8, size: usize) void;
extern fn ztrace_zone_name_n(name: [*]const u8, size: usize) void;
extern fn ztrace_zone_int(key: u32, value: i64) void;
extern fn ztrace_message_n(site: u32, text: [*]const u8, size: usize) void;
extern fn ztrace_plot(plot: u32, value: f64) void;
extern fn ztrace_frame(series: u32) void;
extern fn ztrace_alloc(pool: u32, address: u64, size: u64) void;
extern fn ztrace_free(pool: u32, address: u64) void;
extern fn ztrace_realloc_failed(pool: u32, address: u64) void;
extern fn ztrace_thread_name_n(name: [*]const u8, size: usize) void;

pub const Options = struct {
    /// The function's name if there is none.
    name: ?[]const u8 = null,
    category: []const u8 = "",
    color: ?u24 = null,
    stack: bool = false,
    level: enum(u2) { info, debug, warning, err } = .info,
    unit: enum(u2) { count, bytes, percent, nanoseconds } = .count,

    fn bits(options: Options) u64 {
        const color = if (options.color) |rgb| 1 << 24 | @as(u64, rgb) else 0;
        return color | @as(u64, @intFromBool(options.stack)) << 25 |
            @as(u64, @intFromEnum(options.level)) << 26 | @as(u64, @intFromEnum(options.unit)) << 28;
    }
};

/// A type for each call site. Zig would make one of them all if it did not use the arguments.
fn Site(comptime src: SourceLocation, comptime options: Options) type {
    return struct {
        var known: u32 = 0;

        inline fn id() u32 {
            const site = @atomicLoad(u32, &known, .acquire);
            return if (site != 0) site else register();
        }

        noinline fn register() u32 {
            const name = options.name orelse src.fn_name;
            const site = ztrace_site_n(name.ptr, name.len, src.fn_name.ptr, src.fn_name.len, src.file.ptr, src.file.len, src.line, options.category.ptr, options.category.len, options.bits());
            @atomicStore(u32, &known, site, .release);
            return site;
        }
    };
}

pub const Zone = struct {
    pub inline fn end(_: Zone) void {
        ztrace_end();
    }

    pub inline fn text(_: Zone, bytes: []const u8) void {
        ztrace_zone_text_n(bytes.ptr, bytes.len);
    }

    pub inline fn rename(_: Zone, name: []const u8) void {
        ztrace_zone_name_n(name.ptr, name.len);
    }

    pub inline fn value(_: Zone, comptime src: SourceLocation, comptime key: []const u8, number: i64) void {
        ztrace_zone_int(Site(src, .{ .name = key }).id(), number);
    }
};

pub inline fn zone(comptime src: SourceLocation, comptime options: Options) Zone {
    ztrace_begin(Site(src, options).id());
    return .{};
}

pub inline fn message(comptime src: SourceLocation, comptime options: Options, text: []const u8) void {
    // As a tail call it would take the caller off the stack.
    @call(.never_tail, ztrace_message_n, .{ Site(src, options).id(), text.ptr, text.len });
}

pub inline fn plot(comptime src: SourceLocation, comptime options: Options, number: f64) void {
    ztrace_plot(Site(src, options).id(), number);
}

pub inline fn frame() void {
    ztrace_frame(0);
}

pub fn threadName(name: []const u8) void {
    ztrace_thread_name_n(name.ptr, name.len);
}

/// Records what goes through `parent` as the pool `name`, with stacks.
pub fn TracedAllocator(comptime name: []const u8) type {
    const nowhere: SourceLocation = .{ .module = "", .file = "", .fn_name = "", .line = 0, .column = 0 };
    return struct {
        parent: std.mem.Allocator,

        const Self = @This();
        const Alignment = std.mem.Alignment;
        const Taking = Site(nowhere, .{ .name = name, .stack = true });
        const Giving = Site(nowhere, .{ .name = name });

        pub fn allocator(self: *Self) std.mem.Allocator {
            return .{ .ptr = self, .vtable = &.{ .alloc = alloc, .resize = resize, .remap = remap, .free = free } };
        }

        fn parentOf(context: *anyopaque) std.mem.Allocator {
            return @as(*Self, @ptrCast(@alignCast(context))).parent;
        }

        fn alloc(context: *anyopaque, size: usize, alignment: Alignment, caller: usize) ?[*]u8 {
            const block = parentOf(context).rawAlloc(size, alignment, caller) orelse return null;
            ztrace_alloc(Taking.id(), @intFromPtr(block), size);
            return block;
        }

        fn resize(context: *anyopaque, old: []u8, alignment: Alignment, size: usize, caller: usize) bool {
            if (!parentOf(context).rawResize(old, alignment, size, caller)) return false;
            ztrace_free(Giving.id(), @intFromPtr(old.ptr));
            ztrace_alloc(Taking.id(), @intFromPtr(old.ptr), size);
            return true;
        }

        fn remap(context: *anyopaque, old: []u8, alignment: Alignment, size: usize, caller: usize) ?[*]u8 {
            ztrace_free(Giving.id(), @intFromPtr(old.ptr));
            const block = parentOf(context).rawRemap(old, alignment, size, caller) orelse {
                ztrace_realloc_failed(Giving.id(), @intFromPtr(old.ptr));
                return null;
            };
            ztrace_alloc(Taking.id(), @intFromPtr(block), size);
            return block;
        }

        fn free(context: *anyopaque, old: []u8, alignment: Alignment, caller: usize) void {
            ztrace_free(Giving.id(), @intFromPtr(old.ptr));
            parentOf(context).rawFree(old, alignment, caller);
        }
    };
}
