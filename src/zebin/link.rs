//! Loads a zebin as the driver does: its data, and its code with the relocations applied.

use object::read::elf::ElfSection64;
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex};

use super::format::{R_ADDRESS, R_ADDRESS_HIGH, R_ADDRESS_LOW, R_ADDRESS_SHORT};
use super::read::Zebin;
use crate::zeinfo::{DataRelocation, DataSymbol, ProgramData, Segment, ZeInfo};

const DATA_SECTIONS: [(&str, Segment); 5] = [
    (".data.const", Segment::Constant),
    (".data.const.string", Segment::Constant),
    (".bss.const", Segment::Constant),
    (".data.global", Segment::Global),
    (".bss.global", Segment::Global),
];
/// The kernel that holds the functions which all kernels may call.
const SHARED_FUNCTIONS: &str = "Intel_Symbol_Table_Void_Program";
/// Where code starts in the heap of instructions.
const FIRST_ADDRESS: u64 = 0x10_0000;
const CODE_ALIGNMENT: u64 = 64;
const MOST_DATA_BYTES: u64 = 1 << 30;

/// What a relocation refers to.
#[derive(Clone, Copy)]
pub(crate) enum Symbol<'a> {
    Code(u32),
    Data(Segment, u64),
    Undefined(&'a str),
}

/// A place in a section, the kind of relocation, its symbol, and what is added to that.
type Reference<'a> = (usize, u32, Symbol<'a>, i64);

/// Where each section is loaded: in a segment of data, or else among the instructions.
struct Places(Vec<Option<(Option<Segment>, u64)>>);

impl<'a> Zebin<'a> {
    fn code_sections(&self) -> impl Iterator<Item = (&'a str, ElfSection64<'a, '_>)> {
        self.0.sections().filter_map(|section| {
            let name = section.name().ok()?;
            Some((if name == ".text" { SHARED_FUNCTIONS } else { name.strip_prefix(".text.")? }, section))
        })
    }

    fn places(&self) -> Places {
        let (mut places, mut ends) = (vec![None; self.0.sections().count() + 1], [0u64; 2]);
        for (section, segment) in
            DATA_SECTIONS.iter().filter_map(|&(name, it)| Some((self.0.section_by_name(name)?, it)))
        {
            let end = &mut ends[usize::from(segment == Segment::Global)];
            places[section.index().0] = Some((Some(segment), *end));
            *end = end.saturating_add(section.size());
        }
        // Shared functions come last, so that a kernel's own code is always the first of what it can reach.
        let (mut sections, mut end): (Vec<_>, _) = (self.code_sections().collect(), FIRST_ADDRESS);
        sections.sort_by_key(|(name, _)| *name == SHARED_FUNCTIONS);
        for (_, section) in sections {
            places[section.index().0] = Some((None, end));
            end += (section.data().unwrap_or_default().len() as u64 + 1).next_multiple_of(CODE_ALIGNMENT);
        }
        Places(places)
    }

    fn references(&self, section: &ElfSection64<'a, '_>, places: &Places) -> Result<Vec<Reference<'a>>, String> {
        let reference = |(offset, relocation): (u64, object::Relocation)| {
            let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                (relocation.target(), relocation.flags())
            else {
                return None;
            };
            let symbol = self.0.symbol_by_index(symbol).ok()?;
            let target =
                places.of(symbol.section_index(), symbol.address()).unwrap_or(Symbol::Undefined(symbol.name().ok()?));
            Some((usize::try_from(offset).ok()?, r_type, target, relocation.addend()))
        };
        section.relocations().map(|it| reference(it).ok_or_else(|| "a relocation is damaged".into())).collect()
    }

    /// The constants and the variables. Pointers to functions are already in them.
    pub(crate) fn data(&self) -> Result<ProgramData, String> {
        let (mut data, places) = (ProgramData::default(), self.places());
        for (section, segment) in
            DATA_SECTIONS.iter().filter_map(|&(name, it)| Some((self.0.section_by_name(name)?, it)))
        {
            let bytes = if segment == Segment::Constant { &mut data.constants } else { &mut data.globals };
            let start = bytes.len();
            if section.size() > MOST_DATA_BYTES {
                return Err(format!("a section has more than {MOST_DATA_BYTES} bytes of data"));
            }
            bytes.extend(section.data().map_err(|error| format!("a section is damaged: {error}"))?);
            bytes.resize(start + section.size() as usize, 0);
            for (offset, kind, symbol, addend) in self.references(&section, &places)? {
                let stored =
                    bytes[start..].get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |it| u64::from_le_bytes(*it));
                match symbol {
                    Symbol::Data(target, address) => {
                        let addend = address.wrapping_add(stored).wrapping_add_signed(addend);
                        data.relocations.push(DataRelocation {
                            segment,
                            offset: (start + offset) as u64,
                            target,
                            addend,
                        });
                    }
                    Symbol::Code(address) => {
                        patch(&mut bytes[start..], offset, kind, u64::from(address).wrapping_add_signed(addend))?
                    }
                    Symbol::Undefined(_) => {}
                }
            }
        }
        for symbol in self.0.symbols() {
            if let (Some(Symbol::Data(segment, offset)), Ok(name)) =
                (places.of(symbol.section_index(), symbol.address()), symbol.name())
            {
                data.symbols.push(DataSymbol { name: name.to_owned(), segment, offset, bytes: symbol.size() });
            }
        }
        Ok(data)
    }

    /// The names of the kernels that an application can launch.
    pub(crate) fn kernels(info: &ZeInfo) -> impl Iterator<Item = &str> {
        info.kernels.iter().map(|kernel| kernel.name.as_str()).filter(|name| *name != SHARED_FUNCTIONS)
    }

    /// The address and the bytes of a kernel, and then of the shared functions. `value` gives each symbol's.
    pub(crate) fn link(
        &self,
        kernel: &str,
        value: impl Fn(Symbol) -> Option<u64>,
    ) -> Result<Vec<(u32, Vec<u8>)>, String> {
        let (places, mut linked) = (self.places(), Vec::new());
        let named = |wanted| self.code_sections().filter(move |(name, _)| *name == wanted).map(|(_, section)| section);
        let own = named(kernel).next().ok_or_else(|| format!("the binary has no code for the kernel `{kernel}`"))?;
        for section in [own].into_iter().chain(named(SHARED_FUNCTIONS)) {
            let mut bytes = section.data().map_err(|error| format!("a section is damaged: {error}"))?.to_vec();
            for (offset, kind, symbol, addend) in self.references(&section, &places)? {
                let name = if let Symbol::Undefined(name) = symbol { name } else { "" };
                let value = value(symbol)
                    .ok_or_else(|| format!("the code refers to `{}`, which is not defined", name.escape_debug()))?;
                patch(&mut bytes, offset, kind, value.wrapping_add_signed(addend))?;
            }
            linked.push((places.0[section.index().0].map_or(0, |(_, address)| address as u32), bytes));
        }
        Ok(linked)
    }
}

impl Places {
    fn of(&self, section: Option<SectionIndex>, offset: u64) -> Option<Symbol<'static>> {
        let (segment, start) = (*self.0.get(section?.0)?)?;
        let place = start.wrapping_add(offset);
        Some(segment.map_or(Symbol::Code(place as u32), |segment| Symbol::Data(segment, place)))
    }
}

fn patch(bytes: &mut [u8], offset: usize, kind: u32, value: u64) -> Result<(), String> {
    let value = match kind {
        R_ADDRESS => &value.to_le_bytes()[..],
        R_ADDRESS_LOW => &value.to_le_bytes()[..4],
        R_ADDRESS_SHORT => &value.to_le_bytes()[..2],
        R_ADDRESS_HIGH => &value.to_le_bytes()[4..],
        _ => return Err(format!("the loader knows no relocation of the type {kind}")),
    };
    let place = bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..value.len()));
    place.map(|place| place.copy_from_slice(value)).ok_or_else(|| "a relocation lies outside its section".into())
}
