//! A kernel's scopes and variables.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::write::{Address, AttributeValue as Value, Expression, RangeList, Unit, UnitEntryId};
use gimli::*;
use itertools::Itertools;

use super::entries::Entries;
use super::expression::Thread;
use super::lines;
use super::locations::Terms;
use super::target::Target;
use crate::debug::{Description, LOCAL_BIT, LOCAL_CLASS, Row, Scope, Storage, Variable, Whereabouts};
use crate::tables::Platform;
use crate::zeinfo::Segment;

/// The version that IGC writes.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };
const SIMD_WIDTH: DwAt = DwAt(0x2400);

/// What all kernels of a program share.
#[derive(Clone, Copy)]
pub(crate) struct Described<'a> {
    pub platform: Platform,
    pub source: &'a Description,
    /// The names that rows refer to.
    pub files: &'a [String],
}

struct Writer<'a> {
    entries: Entries<'a>,
    code: Target,
    thread: Thread<'a>,
}

pub(super) fn unit(program: Described, code: Target, lanes: u32, whereabouts: &Whereabouts) -> Unit {
    let (source, Whereabouts { rows, stays, terms }) = (program.source, whereabouts);
    let unit = Unit::new(ENCODING, lines::table(ENCODING, source, program.files, code, rows));
    let thread = Thread { lanes, register_bytes: program.platform.grf_bytes(), stays };
    let mut writer = Writer { entries: Entries::new(unit, &source.types), code, thread };
    let root = writer.root(source, rows.last().map_or(0, |it| it.code.end));
    let terms: BTreeMap<_, _> = terms.iter().map(|(owner, own)| (owner, Terms::new(own, stays))).collect();
    let mut ids = BTreeMap::new();
    for (index, ranges) in extents(source, rows) {
        let scope = &source.scopes[index];
        let parent = scope.parent.map_or(root, |it| ids[&it]);
        let is_empty = scope.function.is_none() && scope.variables.is_empty();
        let id = if is_empty { parent } else { writer.scope(parent, scope, &ranges) };
        ids.insert(index, id);
        let (start, end) = (ranges[0].start, ranges[ranges.len() - 1].end);
        let rows =
            &rows[rows.partition_point(|it| it.code.end <= start)..rows.partition_point(|it| it.code.start < end)];
        // Parameters come first, and in their order.
        for variable in scope.variables.iter().sorted_by_key(|it| it.argument.wrapping_sub(1)) {
            writer.variable(id, variable, terms.get(&scope.owner), rows);
        }
    }
    source.globals.iter().for_each(|it| writer.variable(root, it, None, &[]));
    writer.entries.finish()
}

/// The code of each scope that has any. A function that is not inlined has all up to the next.
fn extents(source: &Description, rows: &[Row]) -> BTreeMap<usize, Vec<Range<u32>>> {
    let (mut extents, mut function) = (BTreeMap::<usize, Vec<Range<u32>>>::new(), None);
    let around = |row: &Row| {
        let innermost = (row.point != 0).then(|| source.points[row.point as usize]);
        std::iter::successors(innermost, |&it| source.scopes[it].parent)
    };
    for row in rows {
        function = around(row).last().or(function).or_else(|| rows.iter().find_map(|it| around(it).last()));
        for scope in around(row).chain(function.filter(|_| row.point == 0)) {
            let ranges = extents.entry(scope).or_default();
            match ranges.last_mut().filter(|it| it.end == row.code.start) {
                Some(last) => last.end = row.code.end,
                None => ranges.push(row.code.clone()),
            }
        }
        if function.is_none() {
            break;
        }
    }
    extents
}

impl<'a> Writer<'a> {
    fn root(&mut self, source: &Description, bytes: u32) -> UnitEntryId {
        let root = self.entries.unit.root();
        let producer = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"));
        for (name, text) in
            [(DW_AT_producer, producer), (DW_AT_name, &source.file), (DW_AT_comp_dir, &source.directory)]
        {
            self.entries.set(root, name, Value::String(lines::text(text)));
        }
        self.entries.set(root, DW_AT_language, Value::Language(source.language.unwrap_or(DW_LANG_OpenCL)));
        self.entries.set(root, SIMD_WIDTH, Value::Data2(self.thread.lanes as u16));
        self.cover(root, std::slice::from_ref(&(0..bytes)));
        root
    }

    fn cover(&mut self, id: UnitEntryId, ranges: &[Range<u32>]) {
        if let [only] = ranges {
            self.entries.set(id, DW_AT_low_pc, Value::Address(self.code.at(only.start.into())));
            return self.entries.set(id, DW_AT_high_pc, Value::Udata(only.len() as u64));
        }
        let pair = |it: &Range<u32>| write::Range::OffsetPair { begin: it.start.into(), end: it.end.into() };
        let list = self.entries.unit.ranges.add(RangeList(ranges.iter().map(pair).collect()));
        self.entries.set(id, DW_AT_ranges, Value::RangeListRef(list));
    }

    fn scope(&mut self, parent: UnitEntryId, scope: &'a Scope, ranges: &[Range<u32>]) -> UnitEntryId {
        let entries = &mut self.entries;
        let id = match (&scope.function, &scope.call) {
            (Some(function), Some(call)) => {
                let (origin, id) = (entries.origin(function), entries.unit.add(parent, DW_TAG_inlined_subroutine));
                entries.set(id, DW_AT_abstract_origin, Value::UnitRef(origin));
                entries.position(id, [DW_AT_call_file, DW_AT_call_line], call);
                id
            }
            (Some(function), None) => {
                let id = entries.function(function);
                entries.set(id, DW_AT_external, Value::FlagPresent);
                entries.set(id, SIMD_WIDTH, Value::Data2(self.thread.lanes as u16));
                id
            }
            (None, _) => entries.unit.add(parent, DW_TAG_lexical_block),
        };
        self.cover(id, ranges);
        id
    }

    fn variable(&mut self, parent: UnitEntryId, variable: &Variable, terms: Option<&Terms>, rows: &[Row]) {
        let entries = &mut self.entries;
        let id =
            entries.unit.add(parent, if variable.argument > 0 { DW_TAG_formal_parameter } else { DW_TAG_variable });
        entries.name(id, &variable.name, variable.ty);
        entries.position(id, [DW_AT_decl_file, DW_AT_decl_line], &variable.position);
        let address = match &variable.storage {
            Storage::Bound(bindings) => {
                let list = terms.map(|it| it.locate(bindings, variable.bytes, rows, self.thread));
                if let Some(list) = list.filter(|it| !it.0.is_empty()).map(|it| entries.unit.locations.add(it)) {
                    entries.set(id, DW_AT_location, Value::LocationListRef(list));
                }
                return;
            }
            Storage::Local(offset) => {
                entries.set(id, DW_AT_address_class, Value::Udata(LOCAL_CLASS));
                Address::Constant(offset | LOCAL_BIT)
            }
            Storage::Constant(offset) => Target::Data(Segment::Constant).at(*offset),
            Storage::Global(offset) => Target::Data(Segment::Global).at(*offset),
        };
        let mut place = Expression::new();
        place.op_addr(address);
        entries.set(id, DW_AT_location, Value::Exprloc(place));
    }
}
