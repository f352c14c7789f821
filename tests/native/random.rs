//! Bits that no compiler would write.

use fastrand::Rng;
use xegen::Platform;
use xegen::internals::native::{Code, Instruction, NativeOpcode, Placed, encode};

use crate::intel;

const COMPACTED: u128 = 1 << 29;

fn decode(bits: u128, platform: Platform) -> Option<Placed> {
    let bytes = &bits.to_le_bytes()[..if bits & COMPACTED != 0 { 8 } else { 16 }];
    Code::decode(bytes, platform).ok()?.instructions.pop()
}

/// So every row of every table is tried, and not only those that a compiler uses.
#[test]
fn compacted_instructions_mean_what_intels_tool_says() {
    let mut rng = Rng::with_seed(1);
    for platform in intel::platforms() {
        let (mut short, mut full, mut count) = (Vec::new(), Vec::new(), 0);
        while count < 3000 {
            // Low register numbers, and no token.
            let bits = rng.u64(..) & !0xf0f8_0003_f880 | COMPACTED as u64;
            let Some(Placed { instruction, .. }) = decode(bits.into(), platform) else { continue };
            if instruction.opcode != NativeOpcode::Sync {
                short.extend(bits.to_le_bytes());
                full.extend(encode(&instruction, false, platform).unwrap());
                count += 1;
            }
        }
        let [short, full] = [short, full].map(|bytes| intel::disassemble(&bytes, platform));
        let plain =
            |line: &String| line.replace(",Compacted", "").replace("Compacted,", "").replace(" {Compacted}", "");
        let read: Vec<_> =
            short.iter().map(plain).zip(&full).filter(|(line, _)| !line.starts_with("illegal")).collect();
        assert!(
            short.len() == count && full.len() == count && read.len() > count * 3 / 4,
            "{platform}: {}",
            read.len()
        );
        read.into_iter().for_each(|(short, full)| assert_eq!(&short, full, "{platform}"));
    }
}

#[test]
fn whatever_decodes_encodes_to_the_same_instruction() {
    let mut rng = Rng::with_seed(2);
    for platform in intel::platforms() {
        let mut count = 0;
        for _ in 0..6000 {
            // Few bits, so that many miss the reserved ones.
            let bits = (0..rng.u8(..12)).fold(rng.u128(1..0x80), |bits, _| bits | 1 << rng.u8(8..128));
            let Some(Placed { instruction, is_compacted, .. }) = decode(bits, platform) else { continue };
            let bytes = encode(&instruction, is_compacted, platform).unwrap();
            let code = Code::decode(&bytes, platform).unwrap();
            assert_eq!(code.instructions[0].instruction, instruction, "{platform}: {bits:#x}");
            assert!(
                code.listing("L").is_ok_and(|text| !text.is_empty())
                    || code.listing("L").unwrap_err().contains("register")
            );
            count += 1;
        }
        assert!(count > 500, "{platform}: {count}");
    }
}

#[test]
fn what_has_no_bits_is_refused_by_name() {
    let (old, new): (Platform, Platform) = ("tgllp".parse().unwrap(), "bmg".parse().unwrap());
    let bytes = intel::assemble("add (16|M0) r2.0<1>:d r4.0<1;1,0>:d 7:w", new).unwrap();
    let add = Code::decode(&bytes, new).unwrap().instructions.remove(0).instruction;
    let refusal = |change: &dyn Fn(&mut Instruction), platform| {
        let mut changed = add.clone();
        change(&mut changed);
        encode(&changed, true, platform).unwrap_err()
    };
    assert!(refusal(&|it| it.lanes = 3, new).contains("3 in its field `lanes` on bmg"));
    assert!(refusal(&|it| it.first_lane = 4, new).contains("`first_lane`"));
    assert!(refusal(&|it| it.flag = 2, old).contains("2 in its field `flag` on tgllp"));
    assert!(refusal(&|it| it.operands[2].bits = 0x10000, new).contains("`src1."));
    assert!(refusal(&|it| it.ends_thread = true, new).contains("`ends_thread`"));
    assert!(refusal(&|it| it.opcode = NativeOpcode::Macl, old).contains("tgllp has no instruction `macl`"));

    let mut reserved = intel::assemble("mov (16|M0) r2.0<1>:d r4.0<1;1,0>:d", new).unwrap();
    reserved[15] = 0x80;
    assert!(Code::decode(&reserved, new).err().unwrap().contains("bit 127 set, which is reserved"));
    assert!(Code::decode(&bytes[..12], new).err().unwrap().contains("ends inside an instruction"));
}
