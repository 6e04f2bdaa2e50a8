//! ztrace for Rust, over the shared library.
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

pub const STACK: u64 = 1 << 25;
pub const WARNING: u64 = 2 << 26;

#[link(name = "ztrace")]
extern "C" {
    fn ztrace_site_n(
        name: *const u8,
        name_size: usize,
        function: *const u8,
        function_size: usize,
        file: *const u8,
        file_size: usize,
        line: u32,
        category: *const u8,
        category_size: usize,
        options: u64,
    ) -> u32;
    fn ztrace_begin(site: u32);
    fn ztrace_end();
    fn ztrace_zone_text_n(text: *const u8, size: usize);
    fn ztrace_message_n(site: u32, text: *const u8, size: usize);
}

/// `marker` is the path of an item in the function.
#[cold]
pub fn register(known: &AtomicU32, name: &str, marker: &str, file: &str, line: u32, options: u64) -> u32 {
    let function = marker.rsplit_once("::").map_or(marker, |(outer, _)| outer);
    let site = unsafe {
        ztrace_site_n(
            name.as_ptr(),
            name.len(),
            function.as_ptr(),
            function.len(),
            file.as_ptr(),
            file.len(),
            line,
            std::ptr::null(),
            0,
            options,
        )
    };
    known.store(site, Ordering::Release);
    site
}

/// The site of this line, with a constant name and options.
macro_rules! site {
    ($name:expr, $options:expr) => {{
        use std::sync::atomic::{AtomicU32, Ordering};
        struct Here;
        static KNOWN: AtomicU32 = AtomicU32::new(0);
        match KNOWN.load(Ordering::Acquire) {
            0 => $crate::ztrace::register(&KNOWN, $name, std::any::type_name::<Here>(), file!(), line!(), $options),
            site => site,
        }
    }};
}

/// Open until it is dropped, by a panic too. The pointer keeps it on its thread.
#[must_use]
pub struct Zone(PhantomData<*const ()>);

impl Zone {
    #[inline(always)]
    pub fn begin(site: u32) -> Zone {
        unsafe { ztrace_begin(site) };
        Zone(PhantomData)
    }

    pub fn text(&self, text: &str) {
        unsafe { ztrace_zone_text_n(text.as_ptr(), text.len()) }
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        unsafe { ztrace_end() }
    }
}

#[inline(always)]
pub fn message(site: u32, text: &str) {
    unsafe { ztrace_message_n(site, text.as_ptr(), text.len()) };
    // As a tail call it would take the caller off the stack.
    std::sync::atomic::compiler_fence(Ordering::SeqCst);
}
