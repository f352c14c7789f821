//! A compiled kernel's entries in `ze_info`.

use strum::VariantArray;

use super::{
    ArgType, ExecutionEnv, FilterMode, InlineSampler, Kernel, MemoryKind, MemoryUsage, Payload, PerThreadMemoryBuffer,
    PerThreadPayloadArgument, SamplerAddrMode, UserAttributes,
};
use crate::ir;
use crate::tables::behaviour::Kind;
use crate::tables::{Feature, Opcode, Property};
use crate::visa::Program;

// OpenCL C's `CLK_` bits of a sampler.
const NORMALIZED: u32 = 0x1;
const ADDRESS_MODE: u32 = 0xe;
const FILTER_LINEAR: u32 = 0x20;

/// What only the compiler knows about a kernel.
pub(crate) struct Facts {
    pub simd: u32,
    pub registers: u32,
    pub local_bytes: u32,
    pub private_bytes: u32,
    pub has_global_atomics: bool,
    pub disable_eu_fusion: bool,
}

pub(crate) fn describe(source: &ir::Kernel, program: &Program, payload: &Payload, facts: &Facts) -> Kernel {
    let platform = program.platform;
    let mut is_used = [false; Opcode::VARIANTS.len()];
    let functions = std::iter::once(&program.kernel).chain(&program.functions);
    functions.flat_map(|it| &it.instructions).for_each(|instruction| is_used[instruction.opcode as usize] = true);
    let has = |opcodes: &[Opcode]| opcodes.iter().any(|&opcode| is_used[opcode as usize]);
    let is_product = |opcode: Opcode| opcode.behaviour().is_some_and(|it| it.kind == Kind::MatrixProduct);
    let has_argument = |arg_type| payload.arguments.iter().any(|argument| argument.arg_type == arg_type);
    let execution_env = ExecutionEnv {
        barrier_count: source.named_barriers.max(has(&[Opcode::Barrier, Opcode::SbarrierSignal]).into()),
        // As in IGC, which has seen preemption corrupt the results of these macros.
        disable_mid_thread_preemption: has(&[Opcode::Divm, Opcode::Sqrtm]),
        grf_count: facts.registers,
        has_4gb_buffers: true,
        has_dpas: Opcode::VARIANTS.iter().any(|&it| has(&[it]) && is_product(it)),
        has_global_atomics: facts.has_global_atomics,
        has_stack_calls: !program.functions.is_empty(),
        has_printf_calls: has_argument(ArgType::PrintfBuffer),
        require_assert_buffer: has_argument(ArgType::AssertBuffer),
        require_sync_buffer: has_argument(ArgType::SyncBuffer),
        has_sample: Opcode::VARIANTS.iter().any(|&opcode| has(&[opcode]) && opcode.is(Property::Sampler)),
        require_disable_eufusion: facts.disable_eu_fusion && platform.has(Feature::FusedEu),
        inline_data_payload_size: if payload.shader.is_none() { platform.inline_data_bytes() } else { 0 },
        required_sub_group_size: source.required_sub_group_size.unwrap_or(0),
        required_work_group_size: source.required_work_group_size,
        simd_size: facts.simd,
        slm_size: facts.local_bytes,
        subgroup_independent_forward_progress: true,
        ..ExecutionEnv::default()
    };
    let private = PerThreadMemoryBuffer {
        kind: MemoryKind::Global,
        usage: MemoryUsage::PrivateSpace,
        size: facts.private_bytes,
        is_simt_thread: true,
        ..PerThreadMemoryBuffer::default()
    };
    let local_ids = PerThreadPayloadArgument { arg_type: ArgType::LocalId, offset: 0, size: payload.per_thread_bytes };
    Kernel {
        name: program.kernel.name.clone(),
        user_attributes: UserAttributes {
            intel_reqd_sub_group_size: execution_env.required_sub_group_size,
            // The code counts on lanes that run along X first. Without this, the driver may choose another order.
            intel_reqd_workgroup_walk_order: Some([0, 1, 2]),
            reqd_work_group_size: source.required_work_group_size,
            vec_type_hint: source.vec_type_hint.clone(),
            work_group_size_hint: source.work_group_size_hint,
            ..UserAttributes::default()
        },
        execution_env,
        payload_arguments: payload.arguments.clone(),
        per_thread_payload_arguments: (local_ids.size > 0).then_some(local_ids).into_iter().collect(),
        shader: payload.shader.as_ref().map(|shader| shader.description.clone()),
        binding_table_indices: payload.bindings.clone(),
        per_thread_memory_buffers: (facts.private_bytes > 0).then_some(private).into_iter().collect(),
        inline_samplers: source.inline_samplers.iter().map(inline_sampler).collect(),
    }
}

fn inline_sampler(sampler: &ir::InlineSampler) -> InlineSampler {
    InlineSampler {
        sampler_index: sampler.index,
        addrmode: match sampler.bits & ADDRESS_MODE {
            2 => SamplerAddrMode::ClampEdge,
            4 => SamplerAddrMode::ClampBorder,
            6 => SamplerAddrMode::Repeat,
            8 => SamplerAddrMode::Mirror,
            _ => SamplerAddrMode::None,
        },
        filtermode: if sampler.bits & FILTER_LINEAR == 0 { FilterMode::Nearest } else { FilterMode::Linear },
        normalized: sampler.bits & NORMALIZED != 0,
    }
}
