//! Samplers.

use std::sync::Arc;

use opencl_sys::*;
use xegen::simulator;
use xegen::zeinfo::{FilterMode, SamplerAddrMode};

use crate::ffi::{Answer, Handle, In, Object, Result, ensure, register};
use crate::platform::context::{Context, pairs};

pub(crate) struct Sampler {
    handle: Handle,
    pub context: Arc<Context>,
    pub state: simulator::Sampler,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    properties: Vec<cl_sampler_properties>,
}

impl Object for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

fn new(
    context: Arc<Context>,
    [normalized, addressing, filter]: [u32; 3],
    properties: Vec<u64>,
) -> Result<Arc<Sampler>> {
    ensure(context.device.has_images(), CL_INVALID_OPERATION)?;
    ensure(normalized <= CL_TRUE, CL_INVALID_VALUE)?;
    let state = simulator::Sampler {
        normalized: normalized == CL_TRUE,
        addressing: match addressing {
            CL_ADDRESS_NONE => SamplerAddrMode::None,
            CL_ADDRESS_CLAMP_TO_EDGE => SamplerAddrMode::ClampEdge,
            CL_ADDRESS_CLAMP => SamplerAddrMode::ClampBorder,
            CL_ADDRESS_REPEAT => SamplerAddrMode::Repeat,
            CL_ADDRESS_MIRRORED_REPEAT => SamplerAddrMode::Mirror,
            _ => return Err(CL_INVALID_VALUE),
        },
        filter: match filter {
            CL_FILTER_NEAREST => FilterMode::Nearest,
            CL_FILTER_LINEAR => FilterMode::Linear,
            _ => return Err(CL_INVALID_VALUE),
        },
        ..simulator::Sampler::default()
    };
    Ok(register(|handle| Sampler { handle, context, state, addressing, filter, properties }))
}

pub(crate) fn create(context: Arc<Context>, normalized: cl_bool, addressing: u32, filter: u32) -> Result<Arc<Sampler>> {
    new(context, [normalized, addressing, filter], Vec::new())
}

pub(crate) fn create_with_properties(context: Arc<Context>, list: In<cl_sampler_properties>) -> Result<Arc<Sampler>> {
    let (properties, mut values) = (list.properties(), [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST]);
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE].map(u64::from);
    for (name, value) in pairs(&properties, CL_INVALID_VALUE)? {
        let index = names.iter().position(|&it| it == name).ok_or(CL_INVALID_VALUE)?;
        values[index] = value.try_into().map_err(|_| CL_INVALID_VALUE)?;
    }
    new(context, values, properties)
}

pub(crate) fn info(sampler: Arc<Sampler>, name: cl_sampler_info) -> Result<Answer> {
    Ok(match name {
        CL_SAMPLER_REFERENCE_COUNT => Answer::uint(sampler.handle.references()),
        CL_SAMPLER_CONTEXT => Answer::size(sampler.context.handle().address()),
        CL_SAMPLER_NORMALIZED_COORDS => Answer::truth(sampler.state.normalized),
        CL_SAMPLER_ADDRESSING_MODE => Answer::uint(sampler.addressing),
        CL_SAMPLER_FILTER_MODE => Answer::uint(sampler.filter),
        CL_SAMPLER_PROPERTIES => Answer::of(&sampler.properties[..]),
        _ => return Err(CL_INVALID_VALUE),
    })
}
