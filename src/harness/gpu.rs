//! Loads a zebin through OpenCL, and launches its kernels on a real GPU.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::ClError;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{self, Buffer, ClMem, Image};
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

use crate::sim::{Argument, ImageLayout, Range};
use crate::tables::Platform;
use crate::zeinfo::{self, AddrSpace, FilterMode, ImageType, SamplerAddrMode};

const COPIED: u64 = memory::CL_MEM_READ_WRITE | memory::CL_MEM_COPY_HOST_PTR;

/// One kernel at a time, so that a hang can be traced to its test.
static TURN: Mutex<()> = Mutex::new(());

pub(super) struct Loaded {
    program: Program,
    queue: CommandQueue,
    context: Context,
}

/// What an argument is on the device, until its launch has ended.
enum Held {
    Nothing,
    Buffer(Buffer<u8>),
    Image(Image, [usize; 3]),
    Sampler(#[expect(dead_code, reason = "dropping it releases the sampler")] memory::Sampler),
}

fn failed<E: Into<ClError>>(call: &str) -> impl Fn(E) -> String {
    move |error| format!("{call} failed with {}", error.into())
}

impl Loaded {
    /// On the first GPU that takes the binary.
    pub fn new(binary: &[u8], platform: Platform) -> Result<Self, String> {
        let _turn = TURN.lock();
        let drivers = opencl3::platform::get_platforms().unwrap_or_default();
        let mut refusals = String::new();
        for id in drivers.iter().flat_map(|driver| driver.get_devices(CL_DEVICE_TYPE_GPU).unwrap_or_default()) {
            let device = Device::new(id);
            match Self::on(&device, binary) {
                Ok(loaded) => return Ok(loaded),
                Err(why) => refusals += &format!("\n{}: {why}", device.name().unwrap_or_default()),
            }
        }
        Err(match refusals.is_empty() {
            true => "OpenCL finds no GPU; Debian has Intel's driver in the package intel-opencl-icd".into(),
            false => format!("no GPU takes the binary for {platform}{refusals}"),
        })
    }

    fn on(device: &Device, binary: &[u8]) -> Result<Self, String> {
        let context = Context::from_device(device).map_err(failed("clCreateContext"))?;
        // SAFETY: there is one binary for the one device, which is the context's.
        let program = unsafe { Program::create_from_binary(&context, &[device.id()], &[binary]) };
        let mut program = program.map_err(failed("clCreateProgramWithBinary"))?;
        if let Err(error) = program.build(&[device.id()], "") {
            let log = program.get_build_log(device.id()).unwrap_or_default();
            return Err(format!("clBuildProgram failed with {error}\n{}", log.trim()));
        }
        let queue = CommandQueue::create_default_with_properties(&context, 0, 0);
        Ok(Self { program, queue: queue.map_err(failed("clCreateCommandQueueWithProperties"))?, context })
    }

    /// Leaves in each buffer and image what the kernel made of it.
    pub fn run(&self, info: &zeinfo::Kernel, range: Range, arguments: &mut [Argument]) -> Result<(), String> {
        let _turn = TURN.lock();
        let kernel = Kernel::create(&self.program, &info.name).map_err(failed("clCreateKernel"))?;
        let mut held = Vec::new();
        for (index, argument) in (0..).zip(arguments.iter_mut()) {
            let entry = info.payload_arguments.iter().find(|it| it.arg_index == Some(index) && it.addrspace.is_some());
            let set = self.set(&kernel, index, argument, entry);
            held.push(set.map_err(|why| format!("argument {index}: {why}"))?);
        }
        let sizes = |sizes: [u64; 3]| sizes.map(|size| size as usize);
        let (offset, global, local) = (sizes(range.offset), sizes(range.global), range.local.map(sizes));
        let local = local.as_ref().map_or(null(), |local| local.as_ptr());
        let dimensions = range.dimensions as u32;
        // SAFETY: each array has three sizes, and the driver refuses a kernel with an argument that is not set.
        unsafe {
            self.queue.enqueue_nd_range_kernel(kernel.get(), dimensions, offset.as_ptr(), global.as_ptr(), local, &[])
        }
        .map_err(failed("clEnqueueNDRangeKernel"))?;
        self.queue.finish().map_err(failed("clFinish"))?;
        for pair in held.iter().zip(arguments) {
            // SAFETY: the reads block, and go to the bytes that each object was made from.
            match pair {
                (Held::Buffer(buffer), Argument::Buffer(bytes)) => unsafe {
                    self.queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[])
                },
                (Held::Image(image, size), Argument::Image(_, bytes)) => unsafe {
                    let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
                    self.queue.enqueue_read_image(image, CL_BLOCKING, origin.as_ptr(), size.as_ptr(), 0, 0, to, &[])
                },
                _ => continue,
            }
            .map_err(failed("reading a result"))?;
        }
        Ok(())
    }

    fn set(
        &self,
        kernel: &Kernel,
        index: u32,
        argument: &mut Argument,
        entry: Option<&zeinfo::PayloadArgument>,
    ) -> Result<Held, String> {
        // SAFETY: each caller passes a pointer to `size` bytes, or null, and the driver copies them.
        let pass = |size: usize, value: *const c_void| {
            unsafe { set_kernel_arg(kernel.get(), index, size, value) }.map_err(failed("clSetKernelArg"))
        };
        let pass_handle = |handle: *mut c_void| pass(size_of_val(&handle), (&raw const handle).cast());
        match (argument, entry.and_then(|entry| entry.addrspace)) {
            (Argument::Value(bytes), None) => pass(bytes.len(), bytes.as_ptr().cast()).map(|()| Held::Nothing),
            (Argument::Null(bytes), Some(AddrSpace::Local)) => pass(*bytes, null()).map(|()| Held::Nothing),
            (Argument::Null(_), _) => pass_handle(null_mut()).map(|()| Held::Nothing),
            (Argument::Buffer(bytes), Some(AddrSpace::Global | AddrSpace::Constant)) => {
                // SAFETY: the driver copies that many bytes.
                let buffer = unsafe { Buffer::create(&self.context, COPIED, bytes.len(), bytes.as_mut_ptr().cast()) };
                let buffer = buffer.map_err(failed("clCreateBuffer"))?;
                pass_handle(buffer.get()).map(|()| Held::Buffer(buffer))
            }
            (Argument::Image(layout, bytes), Some(AddrSpace::Image)) => {
                let image = self.image(layout, entry.and_then(|entry| entry.image_type), bytes)?;
                pass_handle(image.get()).map(|()| Held::Image(image, layout.size.map(|size| size as usize)))
            }
            (Argument::Sampler(wanted), Some(AddrSpace::Sampler)) => {
                let addressing = match wanted.addressing {
                    SamplerAddrMode::None => memory::CL_ADDRESS_NONE,
                    SamplerAddrMode::ClampBorder => memory::CL_ADDRESS_CLAMP,
                    SamplerAddrMode::ClampEdge => memory::CL_ADDRESS_CLAMP_TO_EDGE,
                    SamplerAddrMode::Repeat => memory::CL_ADDRESS_REPEAT,
                    SamplerAddrMode::Mirror => memory::CL_ADDRESS_MIRRORED_REPEAT,
                };
                let is_linear = wanted.filter == FilterMode::Linear;
                let filter = if is_linear { memory::CL_FILTER_LINEAR } else { memory::CL_FILTER_NEAREST };
                #[allow(deprecated, reason = "every driver still has it")]
                let made = memory::Sampler::create(&self.context, wanted.normalized.into(), addressing, filter);
                let made = made.map_err(failed("clCreateSampler"))?;
                pass_handle(made.get()).map(|()| Held::Sampler(made))
            }
            _ => Err("the kernel takes another kind of argument".into()),
        }
    }

    fn image(&self, layout: &ImageLayout, kind: Option<ImageType>, bytes: &mut [u8]) -> Result<Image, String> {
        if bytes.len() != layout.bytes() {
            return Err(format!("the image has {} bytes, and its format needs {}", bytes.len(), layout.bytes()));
        }
        let [image_width, image_height, image_depth] = layout.size.map(|size| size as usize);
        let (image_type, image_array_size) = match kind {
            Some(ImageType::Image1d) => (memory::CL_MEM_OBJECT_IMAGE1D, 0),
            Some(ImageType::Image1dArray) => (memory::CL_MEM_OBJECT_IMAGE1D_ARRAY, image_height),
            Some(ImageType::Image2d) => (memory::CL_MEM_OBJECT_IMAGE2D, 0),
            Some(ImageType::Image2dArray) => (memory::CL_MEM_OBJECT_IMAGE2D_ARRAY, image_depth),
            Some(ImageType::Image3d) => (memory::CL_MEM_OBJECT_IMAGE3D, 0),
            _ => return Err("xegen cannot make this kind of image on a GPU".into()),
        };
        let format = cl_image_format {
            image_channel_order: layout.order as u32,
            image_channel_data_type: layout.channel_type as u32,
        };
        let description = cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        // SAFETY: the driver copies as many bytes as the layout has.
        unsafe { Image::create(&self.context, COPIED, &format, &description, bytes.as_mut_ptr().cast()) }
            .map_err(failed("clCreateImage"))
    }
}
