//! The one platform, and its one device.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use opencl_sys::*;
use xegen::simulator::{Description, Role, Settings};

use crate::building::Builder;
use crate::ffi::{Answer, Handle, Object, Out, Raw, Result, ensure, find, register, tell, versioned};

pub(crate) const VERSION: &str = concat!("OpenCL 3.0 xegen ", env!("CARGO_PKG_VERSION"));
/// Those of the host's interface.
pub(crate) const EXTENSIONS: [&str; 6] = [
    "cl_khr_icd",
    "cl_khr_il_program",
    "cl_khr_create_command_queue",
    "cl_khr_priority_hints",
    "cl_khr_throttle_hints",
    "cl_khr_suggested_local_work_size",
];
/// The compiler takes these, and the simulator has no such images.
const UNMODELLED: [&str; 4] =
    ["cl_khr_mipmap_image", "cl_khr_mipmap_image_writes", "cl_intel_packed_yuv", "cl_intel_planar_yuv"];

pub(crate) struct Platform(Handle);

pub(crate) struct Device {
    handle: Handle,
    pub platform: Arc<Platform>,
    pub builder: Builder,
    pub description: Description,
    start: Instant,
}

impl Object for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;

    fn handle(&self) -> &Handle {
        &self.0
    }
}

impl Object for Device {
    const INVALID: cl_int = CL_INVALID_DEVICE;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

static DEVICE: LazyLock<Option<Arc<Device>>> = LazyLock::new(|| open().inspect_err(|why| tell(why)).ok().flatten());

fn open() -> std::result::Result<Option<Arc<Device>>, String> {
    let Some(settings) = Settings::from_environment(Role::Platform)? else { return Ok(None) };
    let gpu = settings.platform.as_deref().ok_or("the settings name no platform")?.parse()?;
    let (mut description, builder) = (Description::of(gpu), Builder { platform: gpu, settings });
    description.extensions.retain(|name| !UNMODELLED.contains(name));
    description.extensions.extend(EXTENSIONS);
    let platform = register(Platform);
    Ok(Some(register(|handle| Device { handle, platform, builder, description, start: Instant::now() })))
}

impl Device {
    pub fn only() -> Result<Arc<Self>> {
        DEVICE.clone().ok_or(CL_INVALID_PLATFORM)
    }

    /// That of a platform, for which null stands too.
    pub fn of_platform(platform: Raw) -> Result<Arc<Self>> {
        if platform.is_null() { Self::only() } else { find::<Platform>(platform).and_then(|_| Self::only()) }
    }

    pub fn of_type(kind: cl_device_type) -> Result<Arc<Self>> {
        ensure(kind == CL_DEVICE_TYPE_ALL || (1..2 * CL_DEVICE_TYPE_CUSTOM).contains(&kind), CL_INVALID_DEVICE_TYPE)?;
        ensure(kind & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0, CL_DEVICE_NOT_FOUND)
            .and_then(|()| Self::only())
    }

    pub fn has(&self, name: &str) -> bool {
        self.description.extensions.iter().chain(&self.description.features).any(|&it| it == name)
    }

    pub fn has_images(&self) -> bool {
        self.description.image_extents[0] > 0
    }

    /// Nanoseconds.
    pub fn now(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }
}

fn list_one(handle: Raw, room: u32, list: Out<Raw>, count: Out<u32>) -> Result {
    ensure(if list.is_null() { !count.is_null() } else { room > 0 }, CL_INVALID_VALUE)?;
    list.set(handle);
    count.set(1);
    Ok(())
}

pub(crate) fn platform_ids(room: u32, platforms: Out<Raw>, count: Out<u32>) -> Result {
    count.set(0);
    let device = Device::only().map_err(|_| CL_PLATFORM_NOT_FOUND_KHR)?;
    list_one(device.platform.0.raw(), room, platforms, count)
}

pub(crate) fn device_ids(platform: Raw, kind: cl_device_type, room: u32, devices: Out<Raw>, count: Out<u32>) -> Result {
    count.set(0);
    Device::of_platform(platform)?;
    list_one(Device::of_type(kind)?.handle.raw(), room, devices, count)
}

pub(crate) fn platform_info(platform: Raw, name: cl_platform_info) -> Result<Answer> {
    Device::of_platform(platform)?;
    Ok(match name {
        CL_PLATFORM_PROFILE => Answer::text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => Answer::text(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => Answer::uint(make_version(3, 0, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => Answer::text("xegen"),
        CL_PLATFORM_EXTENSIONS => Answer::text(EXTENSIONS.join(" ")),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => versioned(EXTENSIONS.map(|name| (name, [1, 0]))),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("XEGEN"),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn host_timer(device: Arc<Device>, host: Out<u64>) -> Result {
    both_timers(device, host, host)
}

pub(crate) fn both_timers(device: Arc<Device>, own: Out<u64>, host: Out<u64>) -> Result {
    ensure(!own.is_null() && !host.is_null(), CL_INVALID_VALUE)?;
    let now = device.now();
    [own, host].into_iter().for_each(|it| it.set(now));
    Ok(())
}
