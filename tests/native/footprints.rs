//! The bytes that the checks take an instruction to use are those that Intel's disassembler lists.

use std::collections::BTreeSet;

use xegen::internals::native::{Code, NativeOpcode, OperandPlace, Zebin};

use crate::{intel, round_trip};

/// Of a list such as `s0:{r12:2}, s1:{r3[8-11]}`.
fn listed_bytes(text: &str, register_bytes: u32) -> BTreeSet<u32> {
    let pattern = regex_lite::Regex::new(r"[{,]r(\d+)(?::(\d+)|\[([-\d,]+)\])?").unwrap();
    let mut bytes = BTreeSet::new();
    for found in pattern.captures_iter(text) {
        let (number, start) =
            (|text: &str| text.parse::<u32>().unwrap(), found[1].parse::<u32>().unwrap() * register_bytes);
        match found.get(3) {
            None => bytes.extend(start..start + found.get(2).map_or(1, |it| number(it.as_str())) * register_bytes),
            Some(runs) => {
                let ends = runs.as_str().split(',').map(|run| run.split_once('-').unwrap_or((run, run)));
                bytes.extend(ends.flat_map(|(first, last)| start + number(first)..=start + number(last)));
            }
        }
    }
    bytes
}

#[test]
fn the_general_registers_agree() {
    for platform in intel::platforms() {
        let (mut compared, mut faults) = (0, Vec::new());
        for binary in round_trip::sample().iter().filter_map(|source| intel::compile(source, platform)) {
            for (_, bytes) in Zebin::read(&binary).unwrap().code().unwrap() {
                let code = Code::decode(bytes, platform).unwrap();
                for (at, lists) in
                    intel::dependences(bytes, platform).into_iter().enumerate().take(code.instructions.len())
                {
                    let it = &code.instructions[at].instruction;
                    // The disassembler takes an address to reach every register, and a return address to fill one.
                    if it.operands.iter().any(|operand| operand.place == OperandPlace::Indirect)
                        || matches!(it.opcode, NativeOpcode::Call | NativeOpcode::Calla | NativeOpcode::Ret)
                    {
                        continue;
                    }
                    compared += 1;
                    let (ours, theirs) = (
                        code.general_bytes(at).unwrap(),
                        lists.each_ref().map(|list| listed_bytes(list, platform.grf_bytes())),
                    );
                    // It knows which bytes of its registers a message leaves alone, and counts a read that gives no value.
                    let agrees = match it.opcode {
                        NativeOpcode::Send | NativeOpcode::Sendg => {
                            ours.iter().zip(&theirs).all(|(ours, theirs)| ours.is_superset(theirs))
                        }
                        NativeOpcode::Mov if it.lanes == 1 && ours.iter().all(BTreeSet::is_empty) => {
                            theirs[1].is_empty()
                        }
                        _ => ours == theirs,
                    };
                    if !agrees {
                        faults.push(format!("{}: {lists:?}", code.text_of(at)));
                    }
                }
            }
        }
        assert!(
            compared > 1000 && faults.is_empty(),
            "{platform}: {} of {compared}\n{:#?}",
            faults.len(),
            faults.iter().step_by(faults.len() / 12 + 1).collect::<Vec<_>>()
        );
    }
}
