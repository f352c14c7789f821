//! Reads variables on the simulator through a zebin's DWARF. It shares nothing with the writer.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{AttributeValue, DwOp, EndianSlice, LittleEndian, Reader as _};
use object::{Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget};
use xegen::internals::sim::Stop;

type Bytes<'a> = EndianSlice<'a, LittleEndian>;
/// A byte that the debugger cannot find is `None`.
pub type Contents = Vec<Option<u8>>;

/// Data is given the address of its bytes in the file, plus this.
const IN_FILE: u64 = 1 << 60;
const LOCAL_BIT: u64 = 1 << 28;

pub struct Variable {
    pub name: String,
    /// As C would spell it, more or less.
    pub ty: String,
    /// The functions that it lies in, from the outermost.
    pub functions: Vec<String>,
    bytes: usize,
    is_local: bool,
    scope: Vec<Range<u64>>,
    places: Vec<(Range<u64>, Vec<u8>)>,
}

pub struct Debugger {
    file: Vec<u8>,
    pub lanes: u32,
    pub variables: Vec<Variable>,
    lines: BTreeMap<u64, (String, u64)>,
}

fn relocated(file: &object::File, name: &str) -> Vec<u8> {
    let Some(section) = file.section_by_name(name) else { return Vec::new() };
    let mut bytes = section.data().unwrap().to_vec();
    for (offset, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("{relocation:?}") };
        let symbol = file.symbol_by_index(symbol).unwrap();
        let home = symbol.section_index().map(|it| file.section_by_index(it).unwrap());
        let data = home.filter(|it| it.name().unwrap().starts_with(".data"));
        let start = data.map_or(0, |it| IN_FILE + it.file_range().unwrap().0);
        let size = if relocation.flags() == (RelocationFlags::Elf { r_type: 1 }) { 8 } else { 4 };
        let value = (start + symbol.address()).wrapping_add_signed(relocation.addend());
        bytes[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    bytes
}

#[derive(Clone, Copy)]
struct Unit<'a>(gimli::UnitRef<'a, Bytes<'a>>);
type Entry<'a> = gimli::DebuggingInformationEntry<Bytes<'a>>;

impl<'a> Unit<'a> {
    fn follow(self, value: Option<AttributeValue<Bytes>>) -> Option<Entry<'a>> {
        let AttributeValue::UnitRef(offset) = value? else { return None };
        self.0.entry(offset).ok()
    }

    fn attribute(self, entry: &Entry<'a>, name: gimli::DwAt) -> Option<AttributeValue<Bytes<'a>>> {
        let origin = || self.follow(entry.attr_value(gimli::DW_AT_abstract_origin))?.attr_value(name);
        entry.attr_value(name).or_else(origin)
    }

    fn name(self, entry: &Entry<'a>) -> String {
        let name = self.attribute(entry, gimli::DW_AT_name).map(|it| self.0.attr_string(it).unwrap());
        name.map_or(String::new(), |it| it.to_string_lossy().into_owned())
    }

    fn number(self, entry: &Entry<'a>, name: gimli::DwAt) -> Option<u64> {
        entry.attr(name).and_then(|it| it.udata_value())
    }

    fn children(self, entry: &Entry<'a>) -> Vec<Entry<'a>> {
        let (mut tree, mut all) = (self.0.entries_tree(Some(entry.offset())).unwrap(), Vec::new());
        let mut children = tree.root().unwrap().children();
        while let Some(child) = children.next().unwrap() {
            all.push(child.entry().clone());
        }
        all
    }

    /// The spelling and the size of what an entry has for its type.
    fn type_of(self, entry: &Entry<'a>, depth: u32) -> (String, usize) {
        let ty = self.follow(self.attribute(entry, gimli::DW_AT_type)).filter(|_| depth < 6);
        let Some(ty) = ty else { return ("void".into(), 0) };
        let (own, (base, bytes)) = (self.number(&ty, gimli::DW_AT_byte_size), self.type_of(&ty, depth + 1));
        let list = |each: &dyn Fn(&Entry<'a>) -> String| self.children(&ty).iter().map(each).collect::<String>();
        let count = |it: &Entry<'a>| self.number(it, gimli::DW_AT_count).unwrap_or(0);
        let (text, bytes) = match ty.tag() {
            gimli::DW_TAG_pointer_type if ty.has_attr(gimli::DW_AT_address_class) => (format!("local {base}*"), 8),
            gimli::DW_TAG_pointer_type => (format!("{base}*"), 8),
            gimli::DW_TAG_array_type => {
                let all: u64 = self.children(&ty).iter().map(count).product();
                (base + &list(&|it| format!("[{}]", count(it))), bytes * all as usize)
            }
            gimli::DW_TAG_structure_type => {
                let offset = |it| self.number(it, gimli::DW_AT_data_member_location).unwrap();
                let children = self.children(&ty);
                let members = children
                    .iter()
                    .map(|it| format!("{} {}@{};", self.type_of(it, depth + 1).0, self.name(it), offset(it)));
                (format!("{{{}}}", members.collect::<String>()), 0)
            }
            gimli::DW_TAG_enumeration_type => {
                let value = |it: &Entry<'a>| it.attr(gimli::DW_AT_const_value).unwrap().sdata_value().unwrap();
                (format!("{{{}}}", list(&|it| format!("{}={};", self.name(it), value(it)))), 0)
            }
            gimli::DW_TAG_base_type => (self.name(&ty), 0),
            _ => (base, bytes),
        };
        (text, own.map_or(bytes, |it| it as usize))
    }

    fn collect(self, entry: &Entry<'a>, functions: &[String], scope: &[Range<u64>], all: &mut Vec<Variable>) {
        if matches!(entry.tag(), gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter) {
            let mut places = Vec::new();
            match entry.attr_value(gimli::DW_AT_location) {
                Some(AttributeValue::Exprloc(only)) => places.push((0..u64::MAX, only.0.to_vec())),
                Some(list) => {
                    let mut list = self.0.attr_locations(list).unwrap().unwrap();
                    while let Some(it) = list.next().unwrap() {
                        places.push((it.range.begin..it.range.end, it.data.0.to_vec()));
                    }
                }
                None => {}
            }
            let ((ty, bytes), is_local) = (self.type_of(entry, 0), entry.has_attr(gimli::DW_AT_address_class));
            let (name, functions, scope) = (self.name(entry), functions.to_vec(), scope.to_vec());
            return all.push(Variable { name, ty, functions, bytes, is_local, scope, places });
        }
        let (mut ranges, mut own, mut functions) = (self.0.die_ranges(entry).unwrap(), Vec::new(), functions.to_vec());
        while let Some(range) = ranges.next().unwrap() {
            let is_inside = scope.iter().any(|it| it.start <= range.begin && range.end <= it.end);
            assert!(is_inside, "the scope {range:?} of {functions:?} lies outside {scope:?}");
            own.push(range.begin..range.end);
        }
        let is_function = matches!(entry.tag(), gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine);
        functions.extend(is_function.then(|| self.name(entry)));
        self.children(entry).iter().filter(|_| !own.is_empty()).for_each(|it| self.collect(it, &functions, &own, all));
    }
}

impl Debugger {
    /// For the first kernel.
    pub fn new(zebin: &[u8]) -> Self {
        let file = object::File::parse(zebin).unwrap();
        let sections = gimli::DwarfSections::load(|id| Ok::<_, ()>(relocated(&file, id.name()))).unwrap();
        let dwarf = sections.borrow(|it| EndianSlice::new(it, LittleEndian));
        let owned = dwarf.unit(dwarf.units().next().unwrap().expect("it has no DWARF")).unwrap();
        let (unit, mut variables, mut lines) = (Unit(owned.unit_ref(&dwarf)), Vec::new(), BTreeMap::new());
        let root = unit.0.entry(unit.0.header.root_offset()).unwrap();
        unit.collect(&root, &[], std::slice::from_ref(&(0..u64::MAX)), &mut variables);
        let mut rows = owned.line_program.clone().unwrap().rows();
        while let Some((header, row)) = rows.next_row().unwrap() {
            let name =
                unit.0.attr_string(row.file(header).unwrap().path_name()).unwrap().to_string_lossy().into_owned();
            lines.insert(row.address(), (name, row.line().map_or(0, u64::from)));
        }
        Self { file: zebin.to_vec(), lanes: unit.number(&root, gimli::DwAt(0x2400)).unwrap() as u32, variables, lines }
    }

    pub fn line(&self, stop: &Stop) -> &(String, u64) {
        self.lines.range(..=u64::from(stop.position())).next_back().expect("every instruction has a line").1
    }

    /// Those that are in scope, with their contents in one lane.
    pub fn read(&self, stop: &Stop, lane: u32) -> impl Iterator<Item = (&Variable, Contents)> {
        let at = u64::from(stop.position());
        self.variables.iter().filter(move |it| it.scope.iter().any(|it| it.contains(&at))).map(move |variable| {
            let place = variable.places.iter().find(|it| it.0.contains(&at));
            let mut contents = place.map_or(Vec::new(), |it| self.evaluate(&it.1, variable, stop, lane));
            assert!(contents.len() <= variable.bytes, "the pieces of `{}` are larger than it is", variable.name);
            contents.resize(variable.bytes, None);
            (variable, contents)
        })
    }

    fn fetch(&self, address: u64, variable: &Variable, stop: &Stop) -> Option<u8> {
        match address {
            _ if variable.is_local => {
                stop.local_byte(address.checked_sub(LOCAL_BIT).expect("the driver needs this bit"))
            }
            IN_FILE.. => self.file.get((address - IN_FILE) as usize).copied(),
            _ => stop.byte(address),
        }
    }

    fn evaluate(&self, code: &[u8], variable: &Variable, stop: &Stop, lane: u32) -> Contents {
        let (mut code, mut stack, mut contents) =
            (Bytes::new(code, LittleEndian), Vec::<Option<u64>>::new(), Vec::new());
        let mut is_value = false;
        let piece = |top: Option<Option<u64>>, is_value: bool, bytes: u64| -> Contents {
            let byte = |index: u64| match top?? {
                value if is_value => Some((value >> (8 * index)) as u8),
                address => self.fetch(address + index, variable, stop),
            };
            (0..bytes).map(byte).collect()
        };
        while !code.is_empty() {
            let result = match DwOp(code.read_u8().unwrap()) {
                DwOp(literal @ 0x30..=0x4f) => Some(u64::from(literal - 0x30)),
                DwOp(0xed) => Some(lane.into()),
                DwOp(0xfe) => {
                    let (bit, number) = (stack.pop().unwrap().unwrap(), stack.pop().unwrap().unwrap());
                    assert!((16..272).contains(&number) || number >= 350, "{number} is no general register");
                    let register = if number >= 350 { number - 350 + 256 } else { number - 16 };
                    let byte = |index: u8| stop.register_byte(register, bit / 8 + u64::from(index));
                    (0..code.read_u8().unwrap() / 8).rev().try_fold(0, |all, it| Some(all << 8 | u64::from(byte(it)?)))
                }
                gimli::DW_OP_addr | gimli::DW_OP_const8u => code.read_u64().ok(),
                gimli::DW_OP_const1u => code.read_u8().ok().map(u64::from),
                gimli::DW_OP_const2u => code.read_u16().ok().map(u64::from),
                gimli::DW_OP_constu => code.read_uleb128().ok(),
                gimli::DW_OP_consts => code.read_sleb128().ok().map(|it| it as u64),
                gimli::DW_OP_plus_uconst => {
                    stack.pop().unwrap().zip(code.read_uleb128().ok()).map(|(a, b)| a.wrapping_add(b))
                }
                gimli::DW_OP_dup => stack[stack.len() - 1],
                gimli::DW_OP_swap => stack.remove(stack.len() - 2),
                gimli::DW_OP_implicit_value => {
                    let (length, mut bytes) = (code.read_uleb128().unwrap() as usize, [0; 8]);
                    code.read_slice(&mut bytes[..length]).unwrap();
                    is_value = true;
                    Some(u64::from_le_bytes(bytes))
                }
                op @ (gimli::DW_OP_skip | gimli::DW_OP_bra) => {
                    let distance = code.read_u16().unwrap().into();
                    if op == gimli::DW_OP_skip || stack.pop().unwrap().unwrap() != 0 {
                        code.skip(distance).unwrap();
                    }
                    continue;
                }
                gimli::DW_OP_stack_value => {
                    is_value = true;
                    continue;
                }
                op @ (gimli::DW_OP_piece | gimli::DW_OP_bit_piece) => {
                    let (size, in_bits) = (code.read_uleb128().unwrap(), op == gimli::DW_OP_bit_piece);
                    assert!(!in_bits || code.read_uleb128() == Ok(0));
                    contents.extend(piece(
                        stack.pop(),
                        std::mem::take(&mut is_value),
                        if in_bits { size / 8 } else { size },
                    ));
                    continue;
                }
                op => stack.pop().unwrap().zip(stack.pop().unwrap()).map(|(right, left)| binary(op, left, right)),
            };
            stack.push(result);
        }
        assert!(stack.len() <= 1, "`{}` leaves {stack:?}", variable.name);
        stack.pop().map_or(contents, |top| piece(Some(top), is_value, variable.bytes as u64))
    }
}

fn binary(op: DwOp, left: u64, right: u64) -> u64 {
    match op {
        gimli::DW_OP_plus => left.wrapping_add(right),
        gimli::DW_OP_minus => left.wrapping_sub(right),
        gimli::DW_OP_mul => left.wrapping_mul(right),
        gimli::DW_OP_and => left & right,
        gimli::DW_OP_or => left | right,
        gimli::DW_OP_xor => left ^ right,
        gimli::DW_OP_shl => left.unbounded_shl(right as u32),
        gimli::DW_OP_shr => left.unbounded_shr(right as u32),
        gimli::DW_OP_shra => (left as i64).unbounded_shr(right as u32) as u64,
        gimli::DW_OP_eq => (left == right).into(),
        gimli::DW_OP_ne => (left != right).into(),
        gimli::DW_OP_ge => (left as i64 >= right as i64).into(),
        _ => panic!("the debugger does not know {op}"),
    }
}
