//! Small vISA programs with known results and known faults.

use super::*;
use crate::tables::Platform;
use crate::visa::Program;
use crate::zeinfo::{ProgramData, ZeInfo};

const INFO: &str = "
kernels:
  - name: k
    execution_env: {simd_size: 16, slm_size: 256}
    payload_arguments:
      - {arg_type: arg_bypointer, offset: 0, size: 8, arg_index: 0, addrmode: stateless, addrspace: global}
    per_thread_payload_arguments:
      - {arg_type: local_id, offset: 0, size: 64}
";

/// `ID` has the local ids, `AT` the address of the lane's dword in the buffer, and `SLOT` that in local memory.
const PROLOGUE: &str = r#".version 4.1
.kernel "k"
.decl ID v_type=G type=uw num_elts=32 align=wordx32
.decl BASE v_type=G type=uq num_elts=1 align=qword
.decl AT v_type=G type=uq num_elts=16 align=wordx32
.decl SLOT v_type=G type=ud num_elts=16 align=wordx32
.decl X v_type=G type=ud num_elts=16 align=wordx32
.decl Y v_type=G type=ud num_elts=16 align=wordx32
.decl XF v_type=G type=f num_elts=16 align=wordx32 alias=<X, 0>
.decl M v_type=G type=ud num_elts=128 align=wordx32
.decl N v_type=G type=ud num_elts=128 align=wordx32
.decl P1 v_type=P num_elts=16
.decl A0 v_type=A num_elts=16
.input ID offset=64 size=64
.input BASE offset=128 size=8
.function "main"
main:
shl (M1, 16) SLOT(0,0)<1> ID(0,0)<1;1,0> 0x2:ud
add (M1, 16) AT(0,0)<1> BASE(0,0)<0;1,0> SLOT(0,0)<1;1,0>
"#;

const STORE_X: &str = "lsc_store.ugm (M1, 16) flat[AT]:a64 X:d32";

/// Runs lines, parted by ` | `, as one work-group on a buffer of 62 dwords that holds 0, 1, 2 and so on.
fn run(items: u64, lines: &str) -> Result<Vec<u32>, Error> {
    let text = format!("{PROLOGUE}{}\n{STORE_X}\nret (M1, 1)\n", lines.replace(" | ", "\n"));
    let program = Program::parse(&text, Platform::from_name("pvc").unwrap()).map_err(|error| error.message).unwrap();
    let mut data = ProgramData::default();
    let kernel = Kernel::decode(&program, &ZeInfo::parse(INFO).unwrap(), &data, false).unwrap();
    let range = Range { dimensions: 1, global: [items; 3], local: Some([items; 3]), offset: [0; 3] };
    let mut arguments = [Argument::Buffer((0..62u32).flat_map(u32::to_le_bytes).collect())];
    kernel.run(&Launch { step_limit: 50_000, ..Launch::over(range) }, &mut arguments, &mut data)?;
    let words = arguments[0].contents().unwrap().as_chunks().0;
    Ok(words.iter().take(items as usize).map(|bytes| u32::from_le_bytes(*bytes)).collect())
}

#[track_caller]
fn assert_gives(items: u32, lines: &str, expected: impl Fn(u32) -> u32) {
    assert_eq!(run(items.into(), lines).unwrap(), (0..items).map(expected).collect::<Vec<_>>());
}

/// `line` counts from the first of `lines`.
#[track_caller]
fn assert_faults(items: u64, lines: &str, line: u32, reason: &str) {
    let Err(Error::Fault(fault)) = run(items, lines) else { panic!("no fault") };
    assert!(fault.reason.contains(reason), "{fault}");
    assert_eq!(fault.position - PROLOGUE.lines().count() as u32, line);
}

#[test]
fn lanes_leave_a_loop_on_their_own_trips() {
    let lines = "mov (M1, 16) X(0,0)<1> 0x0:ud | again: | add (M1, 16) X(0,0)<1> X(0,0)<1;1,0> 0x3:ud | \
                 cmp.lt (M1, 16) P1 X(0,0)<1;1,0> ID(0,0)<1;1,0> | (P1) goto (M1, 16) again";
    assert_gives(21, lines, |id| id.max(1).next_multiple_of(3));
}

#[test]
fn a_lost_carry_in_an_address_is_out_of_bounds() {
    let add_low_halves = ".decl LOW v_type=G type=ud num_elts=32 align=wordx32 alias=<AT, 0> | \
                          mov (M1, 16) AT(0,0)<1> BASE(0,0)<0;1,0> | \
                          add (M1, 16) LOW(0,0)<2> LOW(0,0)<2;1,0> SLOT(0,0)<1;1,0> | mov (M1, 16) X(0,0)<1> 0x0:ud";
    assert_gives(32, add_low_halves, |_| 0);
    assert_faults(33, add_low_halves, 5, "out-of-bounds");
    assert_faults(62, "lsc_load.ugm (M1, 16) X:d32 flat[AT+0x4]:a64", 1, "lane 13 uses 4 bytes at offset 248");
}

#[test]
fn a_widened_load_is_a_fault_only_if_its_tail_is_used() {
    let load = "lsc_load.ugm (M1, 16) M:d32x4 flat[AT+0xd8]:a64";
    assert_gives(6, &format!("{load} | mov (M1, 16) X(0,0)<1> M(0,0)<1;1,0>"), |id| 54 + id);
    assert_faults(6, &format!("{load} | mov (M1, 16) X(0,0)<1> M(3,0)<1;1,0>"), 3, "out-of-bounds access: lane 5");
}

#[test]
fn block_and_atomic_messages_need_alignment() {
    assert_faults(1, "lsc_load.ugm (M1_NM, 1) X:d32x4t flat[AT+0x2]:a64", 1, "misaligned");
    assert_faults(1, "lsc_atomic_iinc.ugm (M1, 16) X:d32 flat[AT+0x1]:a64 %null %null", 1, "misaligned");
}

#[test]
fn garbage_is_followed_until_it_matters() {
    assert_faults(16, "add (M1, 16) X(0,0)<1> Y(0,0)<1;1,0> 0x1:ud", 2, "never-written register reaches a store");
    assert_faults(16, "lsc_load.slm (M1, 16) X:d32 flat[Y]:a32", 1, "reaches an address");
    assert_faults(16, "cmp.eq (M1, 16) P1 Y(0,0)<1;1,0> 0x0:ud | (P1) goto (M1, 16) end | end:", 2, "reaches a branch");
    let through_memory = "lsc_store.slm (M1, 16) flat[SLOT]:a32 Y:d32 | lsc_load.slm (M1, 16) X:d32 flat[SLOT]:a32";
    assert_faults(16, through_memory, 3, "reaches a store");
    assert_gives(
        16,
        "shl (M1, 16) X(0,0)<1> Y(0,0)<1;1,0> 0x8:ud | and (M1, 16) X(0,0)<1> X(0,0)<1;1,0> 0xff:ud",
        |_| 0,
    );
    assert_gives(3, "add (M1_NM, 16) X(0,0)<1> SLOT(0,0)<1;1,0> 0x1:ud", |id| 4 * id + 1);
}

const PUBLISH: &str = "lsc_store.slm (M1, 16) flat[SLOT]:a32 SLOT:d32";
const READ_OTHER: &str = "xor (M1, 16) Y(0,0)<1> SLOT(0,0)<1;1,0> 0x40:ud | lsc_load.slm (M1, 16) X:d32 flat[Y]:a32";

#[test]
fn every_kind_of_barrier_orders_local_memory() {
    let named = "nbarrier.signal 0x3:ub 0x2:ub | nbarrier.wait 0x3:ub";
    for barrier in ["barrier", "sbarrier.signal | sbarrier.wait", named] {
        assert_gives(32, &format!("{PUBLISH} | {barrier} | {READ_OTHER}"), |id| 4 * (id ^ 16));
    }
}

#[test]
fn atomics_order_local_memory() {
    let arrive = "mov (M1_NM, 1) M(0,0)<1> 0xfc:ud | lsc_atomic_iinc.slm (M1_NM, 1) %null:d32 flat[M]:a32 %null %null";
    // Local memory starts as 0xcdcdcdcd.
    let wait = "again: | lsc_atomic_load.slm (M1_NM, 1) N:d32 flat[M]:a32 %null %null | \
                cmp.ne (M1_NM, 1) P1 N(0,0)<0;1,0> 0xcdcdcdcf:ud | (P1) goto (M1, 1) again";
    assert_gives(32, &format!("{PUBLISH} | {arrive} | {wait} | {READ_OTHER}"), |id| 4 * (id ^ 16));
}

#[test]
fn races_on_local_memory_are_found() {
    assert_faults(32, &format!("{PUBLISH} | {READ_OTHER}"), 1, "race on local memory");
    assert_faults(
        32,
        &format!("sbarrier.signal | {PUBLISH} | sbarrier.wait | {READ_OTHER}"),
        5,
        "race on local memory",
    );
}

#[test]
fn barriers_that_some_do_not_reach_are_found() {
    let lines = |limit| {
        format!(
            "mov (M1, 16) X(0,0)<1> 0x0:ud | cmp.ge (M1, 16) P1 ID(0,0)<1;1,0> {limit}:uw | (P1) goto (M1, 16) end | barrier | end:"
        )
    };
    assert_faults(32, &lines("0x10"), 4, "1 wait, and 1 have ended");
    assert_faults(16, &lines("0x5"), 4, "lane 5 is off");
}

#[test]
fn an_endless_loop_is_stopped() {
    assert_faults(1, "again: | goto (M1, 1) again", 2, "after 50000 steps");
}

#[test]
fn a_jump_may_not_lose_waiting_lanes() {
    assert_faults(
        16,
        "cmp.eq (M1, 16) P1 ID(0,0)<1;1,0> 0x0:uw | (P1) goto (M1, 16) near | jmp (M1, 1) far | near: | barrier | far:",
        3,
        "loses",
    );
}

#[test]
fn cr0_sets_rounding_and_denormals() {
    let with_mode = |mode: u32, instruction: &str| {
        run(1, &format!("mov (M1_NM, 1) %cr0(0,0)<1> {mode:#x}:ud | {instruction}")).unwrap()[0]
    };
    let convert = "mov (M1, 16) XF(0,0)<1> 0x1000001:ud";
    assert_eq!([0x00, 0x10, 0x20, 0x30].map(|mode| with_mode(mode, convert) - 0x4b80_0000), [0, 1, 0, 0]);
    let halve = "mul (M1, 16) XF(0,0)<1> 0x800000:f 0x3f000000:f";
    assert_eq!([0x00, 0x80].map(|mode| with_mode(mode, halve)), [0, 0x40_0000]);
}

#[test]
fn each_lane_has_its_own_indirect_address() {
    let lines = ".decl OFFSET v_type=G type=uw num_elts=16 align=wordx32 | xor (M1, 16) OFFSET(0,0)<1> SLOT(0,0)<1;1,0> 0x3c:uw | \
                 addr_add (M1_NM, 16) A0(0)<1> &SLOT OFFSET(0,0)<1;1,0> | mov (M1, 16) X(0,0)<1> r[A0(0),0]<1,0>:ud";
    assert_gives(16, lines, |id| 4 * (15 - id));
}

#[test]
fn dpas_multiplies_a_row_by_columns() {
    // Every byte of B is 2 and A is 1, -1, 3, 0 eight times over, so each product sums to 48.
    let fill = |name: &str, value: &str| {
        (0..8).map(|row| format!("mov (M1_NM, 16) {name}({row},0)<1> {value}:ud | ")).collect::<String>()
    };
    let lines = fill("M", "0x02020202") + &fill("N", "0x0003ff01") + "dpas.u8.s8.8.1 (M1, 16) X.0 SLOT.0 M.0 N(0,0)";
    assert_gives(16, &lines, |id| 4 * id + 48);
}

#[test]
fn a_2d_block_is_clipped_and_transposed() {
    // The buffer as 3 rows of 16 dwords. The block is 4 by 4, from column 14.
    let load = |layout| format!("lsc_load_block2d.ugm (M1_NM, 1) X:d32.1x4x4{layout} flat[BASE,63,2,63,14,0]");
    let element = |y: u32, x: u32| if y < 3 && x < 2 { 16 * y + 14 + x } else { 0 };
    assert_gives(16, &load("nn"), |index| element(index / 4, index % 4));
    assert_gives(16, &load("tn"), |index| element(index % 4, index / 4));
}
