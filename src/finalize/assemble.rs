//! Encodes a kernel's instructions, and fills in its jumps.

use super::code::{Control, Label};
use super::step::{Step, sync};
use super::watch::Recorder;
use crate::native::{Code, Instruction, Native, Relocation, Symbol, append, verify_bytes};
use crate::tables::{NativeFunction, Platform, SharedFunction};

/// A thread starts at a line of the instruction cache.
const LINE_BYTES: usize = 64;
const FULL_BYTES: usize = 16;
/// An immediate is an instruction's last dword.
const IMMEDIATE_BYTE: usize = 12;

/// What the driver must know of a kernel.
pub(super) struct Outline<'a> {
    pub second: Option<Label>,
    pub entry: Label,
    /// The name of each function, by its label.
    pub functions: &'a [&'a str],
    /// How many labels there are.
    pub labels: u32,
    pub registers: u32,
}

/// Gives the kernel only if it decodes as these instructions, and keeps every rule.
pub(super) fn assemble(
    mut steps: Vec<&mut Step>,
    outline: &Outline,
    platform: Platform,
    mut recorder: Option<&mut Recorder>,
) -> Result<Native, String> {
    let mut intended = Vec::with_capacity(steps.len());
    let (mut native, mut labels, mut jumps) = (Native::default(), vec![0; outline.labels as usize], Vec::new());
    native.code.reserve(steps.len() * FULL_BYTES);
    let mut may_compact = outline.second.is_none();
    for (index, step) in steps.iter_mut().enumerate() {
        let code = &mut native.code;
        let is_aligned = step.is_aligned || outline.second.is_some_and(|it| step.control == Control::Label(it));
        if is_aligned {
            pad(code, LINE_BYTES, platform, &mut intended)?;
        }
        if let Control::Label(label) = step.control {
            (labels[label.0 as usize], may_compact) = (code.len(), may_compact || Some(label) == outline.second);
            recorder.iter_mut().for_each(|it| it.add(step, code.len() as u32));
            continue;
        }
        intended.push(Some(index));
        if step.location.line > 0 {
            native.lines.push((code.len() as u32, step.location.file.0, step.location.line));
        }
        native.transfers.extend(step.transfer.map(|is_store| (code.len() as u32, is_store)));
        native.sends += u32::from(step.it.unit != SharedFunction::Null);
        if let Some((name, half)) = step.symbol.as_deref().cloned() {
            native.relocations.push(Relocation {
                offset: (code.len() + IMMEDIATE_BYTE) as u32,
                half,
                name,
                symbol: Symbol::Requested,
            });
        }
        if matches!(step.control, Control::None | Control::Leave | Control::StackCall(None)) {
            append(&step.it, may_compact && step.symbol.is_none(), platform, code)?;
        } else {
            jumps.push((index, code.len()));
            code.extend([0; FULL_BYTES]);
        }
        recorder.iter_mut().for_each(|it| it.add(step, code.len() as u32));
    }
    // Intel's disassembler takes the zeros that follow as full instructions.
    pad(&mut native.code, FULL_BYTES, platform, &mut intended)?;
    let mut bytes = Vec::new();
    for (index, at) in jumps {
        let Step { it, control, skip, .. } = &mut *steps[index];
        let distance = |label: Label| labels[label.0 as usize] as i32 - at as i32;
        it.jump = skip.map_or(FULL_BYTES as i32, distance);
        match *control {
            Control::Goto(target) | Control::Loop { start: target, .. } => it.destination = distance(target),
            Control::Jump(target) | Control::Call(target) | Control::StackCall(Some(target)) => {
                it.jump = distance(target)
            }
            _ => {}
        }
        bytes.clear();
        append(it, false, platform, &mut bytes)?;
        native.code[at..at + FULL_BYTES].copy_from_slice(&bytes);
    }
    for relocation in &mut native.relocations {
        let function = outline.functions.iter().position(|name| *name == relocation.name);
        relocation.symbol = function.map_or(relocation.symbol, |index| Symbol::Function(labels[index] as u32));
    }
    native.second_start = outline.second.map_or(0, |label| labels[label.0 as usize] as u32);
    native.entry = labels[outline.entry.0 as usize] as u32;
    (native.instructions, native.grf) = (intended.len() as u32, outline.registers);
    verify(&native, intended.into_iter().map(|index| index.map(|index| &steps[index].it)), platform).map(|()| native)
}

fn pad(
    code: &mut Vec<u8>,
    alignment: usize,
    platform: Platform,
    intended: &mut Vec<Option<usize>>,
) -> Result<(), String> {
    while !code.len().is_multiple_of(alignment) {
        let is_short = !code.len().is_multiple_of(FULL_BYTES);
        append(&sync(NativeFunction::Nop), is_short, platform, code)?;
        if !code.len().is_multiple_of(FULL_BYTES) {
            return Err("it has no short instruction to pad with".into());
        }
        intended.push(None);
    }
    Ok(())
}

/// `intended` has each instruction but those that pad.
fn verify<'a>(
    native: &Native,
    mut intended: impl Iterator<Item = Option<&'a Instruction>>,
    platform: Platform,
) -> Result<(), String> {
    let mut changed = None;
    let findings = verify_bytes(&native.code, platform, native.grf, |at, decoded| {
        changed = changed.or(intended.next().flatten().is_some_and(|it| it != decoded).then_some(at));
    });
    let (at, fault) = match changed {
        Some(at) => (at, "is not what was encoded".to_owned()),
        None => match findings?.first() {
            Some(it) => (it.at, format!("breaks `{}`: {}", it.rule, it.message)),
            None => return Ok(()),
        },
    };
    Err(format!("`{}` {fault}", Code::decode(&native.code, platform)?.text_of(at)))
}
