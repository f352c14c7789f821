//! SPIR-V from text, for what no compiler on hand writes.

use std::collections::HashMap;

use rspirv::spirv::{self, Op};

/// Types and small constants that any module may use, and the work-item's id as SYCL declares it.
const PRELUDE: &str = "TypeVoid %void; TypeBool %bool; TypeInt %char 8 0; TypeInt %short 16 0; TypeInt %int 32 0
    TypeInt %long 64 0; TypeFloat %half 16; TypeFloat %float 32; TypeVector %int2 %int 2; TypeVector %int8 %int 8
    TypeVector %long3 %long 3; TypePointer %ints 5 %int; TypePointer %longs 5 %long; TypePointer %ids_type 5 %long3
    TypeFunction %signature %void %ints %ints; Variable %ids_type %ids 5
    Constant %int %0 0; Constant %int %1 1; Constant %int %2 2; Constant %int %3 3; Constant %int %4 4
    Constant %int %8 8; Constant %int %16 16; Constant %int %32 32";

/// Instructions end at a line break or a semicolon. Their operands are in the order of the binary form.
fn assemble(text: &str) -> Vec<u8> {
    let opcodes: HashMap<_, _> =
        (0..1 << 13).filter_map(Op::from_u32).map(|op| (format!("{op:?}"), op as u32)).collect();
    let (mut ids, mut words) = (HashMap::new(), vec![spirv::MAGIC_NUMBER, 0x10400, 0, 0, 0]);
    for instruction in text.split(['\n', ';']).filter(|instruction| !instruction.trim().is_empty()) {
        let (start, mut tokens) = (words.len(), instruction.split_whitespace());
        words.push(tokens.next().and_then(|name| opcodes.get(name).copied()).expect(instruction));
        for token in tokens {
            let next = ids.len() as u32 + 1;
            match token.parse::<i64>() {
                Ok(number) => words.push(number as u32),
                Err(_) if token.starts_with('%') => words.push(*ids.entry(token).or_insert(next)),
                Err(_) => {
                    let bytes = [token.as_bytes(), &[0; 4]].concat();
                    words.extend(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
                }
            }
        }
        words[start] |= ((words.len() - start) as u32) << 16;
    }
    words[3] = ids.len() as u32 + 1;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A module with the kernel `k(global int *in, global int *out)`.
#[derive(Default)]
pub struct Kernel<'a> {
    /// Capabilities and extensions.
    pub needs: &'a str,
    /// Execution modes and decorations.
    pub annotations: &'a str,
    pub globals: &'a str,
    /// `%i` is the work-item and `%x` its element of `%in`. The results go to `%out`, a row for each.
    pub body: &'a str,
    pub results: &'a [&'a str],
}

/// The work-items of a launch.
pub const ITEMS: usize = 32;

impl Kernel<'_> {
    pub fn assemble(&self) -> Vec<u8> {
        let Self { needs, annotations, globals, body, results } = self;
        let store = |(n, result): (usize, &&str)| {
            format!("Store %row{n} {result}; PtrAccessChain %ints %row{} %row{n} %32\n", n + 1)
        };
        let stores: String = results.iter().enumerate().map(store).collect();
        assemble(&format!(
            "Capability 4; Capability 5; Capability 6; Capability 9; Capability 11; Capability 22; Capability 39; {needs}
            ExtInstImport %opencl OpenCL.std; MemoryModel 2 2; EntryPoint 6 %k k %ids; {annotations}
            Decorate %ids 11 28; Decorate %ids 41 __spirv_BuiltInGlobalInvocationId 1; {PRELUDE}; {globals}
            Function %void %k 0 %signature; FunctionParameter %ints %in; FunctionParameter %ints %out; Label %entry
            Bitcast %longs %first %ids; Load %long %id %first; UConvert %int %i %id
            PtrAccessChain %ints %own %in %id; Load %int %x %own; {body}
            PtrAccessChain %ints %row0 %out %id; {stores}; Return; FunctionEnd"
        ))
    }
}
