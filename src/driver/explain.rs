//! Why a kernel came out as it did, instruction by instruction.

use rustc_hash::FxHashMap;

use super::machine::Machine;
use super::width::{self, Width};
use crate::emit::{Choice, Routine};
use crate::error::Place;
use crate::ir::{self, Function, Id, IdMap, Location, Op, Type, Value};
use crate::source::Sources;
use crate::tables::{Opcode, Platform, RULES, RuleInfo, UniformIf};
use crate::visa;

pub(crate) struct Explanation {
    pub width: Width,
    /// Each of the platform's widths, and the registers that it would need.
    pub needs: Vec<(u32, u32)>,
    pub peak: Option<Place>,
    /// What is live where the pressure peaks, largest first.
    pub live: Vec<LiveValue>,
    pub rows: Vec<Row>,
    /// Once a finalizer has run.
    pub machine: Option<Machine>,
}

pub(crate) struct LiveValue {
    pub what: String,
    /// The variable that the statement which makes it assigns to.
    pub variable: Option<String>,
    pub place: Option<Place>,
    pub bytes: u64,
}

/// One value of the IR, or the start or the end of a block.
#[derive(Default)]
pub(crate) struct Row {
    pub place: Option<Place>,
    pub ir: String,
    /// `uniform`, or why not. Empty where there is no value.
    pub uniformity: String,
    /// The rewrite that made the value, if one did, and the rule that selected its instructions.
    pub rules: Vec<&'static RuleInfo>,
    pub visa: Vec<String>,
    pub registers: u32,
    /// It starts a block.
    pub is_label: bool,
}

pub(super) fn explain(
    module: &ir::Module,
    routines: &[Routine],
    program: &visa::Program,
    width: &Width,
) -> Explanation {
    let platform = program.platform;
    let (peak, live) = live_at_peak(module, routines, width.lanes);
    let mut listings = listings(routines, program);
    let rows =
        routines.iter().zip(&mut listings).flat_map(|(it, listing)| rows(module, it, listing, platform, width.lanes));
    Explanation {
        width: width.clone(),
        needs: platform
            .simd_widths()
            .iter()
            .map(|&lanes| (lanes, width::registers(routines, platform, lanes)))
            .collect(),
        peak: module.place(peak),
        rows: rows.collect(),
        live,
        machine: None,
    }
}

/// The place where the most registers are needed, and what is in them.
pub(super) fn live_at_peak(module: &ir::Module, routines: &[Routine], lanes: u32) -> (Location, Vec<LiveValue>) {
    let Some(Routine { function, plan, .. }) = routines.iter().max_by_key(|it| it.plan.pressure.peak(lanes).0) else {
        return Default::default();
    };
    let time = plan.pressure.peak(lanes).1;
    let is_live = |&value: &Value| (plan.timeline.written[value]..plan.ends[value]).contains(&time);
    // What a branch carries was made where one of its values was.
    let mut locations: FxHashMap<Value, Location> = FxHashMap::default();
    for edge in function.blocks.values().flat_map(|block| &block.terminator.edges) {
        for (&parameter, argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
            let location = locations.get(argument).copied().unwrap_or(function[*argument].location);
            locations.extend((location.line > 0).then_some((parameter, location)));
        }
    }
    let mut sources = Sources::default();
    let describe = |value: Value| {
        let node = &function[value];
        let mut what = match node.op {
            Op::Input => function.name_of(value),
            Op::Parameter => format!("{} {}, which a branch carries", node.ty, function.name_of(value)),
            op => format!("{} {} from `{}`", node.ty, function.name_of(value), op.name()),
        };
        let place = module.place(locations.get(&value).copied().unwrap_or(node.location));
        let variable = place.as_ref().and_then(|place| sources.variable(place));
        what.extend(variable.as_ref().map(|variable| format!(", for `{variable}`")));
        LiveValue { what, variable, place, bytes: plan.demand(function, value).bytes(lanes) }
    };
    let mut live: Vec<_> = function.nodes.ids().filter(is_live).map(describe).filter(|it| it.bytes > 0).collect();
    live.sort_by_key(|value| std::cmp::Reverse(value.bytes));
    let placed =
        function.instructions().filter(|&value| function[value].location.line > 0 && plan.timeline.written[value] > 0);
    let nearest = placed.min_by_key(|&value| plan.timeline.written[value].abs_diff(time));
    (nearest.map_or(function.location, |value| function[value].location), live)
}

/// For each routine, the text of the instructions that each value made, and that each block made apart from those.
type Listing = FxHashMap<Result<Value, ir::Block>, Vec<String>>;

fn listings(routines: &[Routine], program: &visa::Program) -> Vec<Listing> {
    let mut subroutines = program.kernel.instructions.split(|instruction| instruction.opcode == Opcode::Subroutine);
    let mut functions = program.functions.iter();
    let listing = |routine: &Routine| {
        let own = if routine.is_on_stack { functions.next() } else { None };
        let (code, instructions) =
            own.map_or_else(|| (&program.kernel, subroutines.next().unwrap_or(&[])), |it| (it, &it.instructions[..]));
        let (mut listing, mut block) = (Listing::default(), 0);
        for instruction in instructions {
            if instruction.opcode == Opcode::Label && instruction.origin == 0 {
                block += 1;
                continue;
            }
            let maker =
                instruction.origin.checked_sub(1).map(|index| Value::new(index as usize)).ok_or(ir::Block::new(block));
            listing.entry(maker).or_default().push(code.print_instruction(instruction, program.platform));
        }
        listing
    };
    routines.iter().map(listing).collect()
}

fn rows(module: &ir::Module, routine: &Routine, listing: &mut Listing, platform: Platform, lanes: u32) -> Vec<Row> {
    let Routine { function, plan, .. } = routine;
    let causes = causes(routine);
    let registers = |time| width::registers_for(plan.pressure.at(time).bytes(lanes), platform);
    let mut rows = Vec::new();
    for block in function.blocks.ids() {
        let (span, data) = (plan.timeline.span(block), &function[block]);
        let name = if block == function.entry() { format!("{}: ", function.name) } else { String::new() };
        let divergence = if plan.uniformity.is_divergent(block) { "some lanes may be off" } else { "" };
        let mut time = span.start;
        rows.push(Row {
            ir: format!("{name}b{}:", block.index()),
            uniformity: divergence.into(),
            is_label: true,
            registers: registers(time),
            ..Row::default()
        });
        for &value in data.parameters.iter().chain(&data.body) {
            let node = &function[value];
            let selected =
                if let Choice::Rule { index, .. } = plan.choice(value) { Some(usize::from(index)) } else { None };
            time = time.max(plan.timeline.written[value]);
            rows.push(Row {
                place: module.place(node.location),
                ir: function.definition_of(value),
                uniformity: match causes[value] {
                    _ if node.ty == Type::VOID => String::new(),
                    Some(cause) => reason(function, value, cause),
                    None => "uniform".to_owned(),
                },
                rules: usize::from(node.rewritten_by)
                    .checked_sub(1)
                    .into_iter()
                    .chain(selected)
                    .map(|it| &RULES[it])
                    .collect(),
                visa: listing.remove(&Ok(value)).unwrap_or_default(),
                registers: registers(time),
                is_label: false,
            });
        }
        let (place, visa) = (module.place(data.terminator.location), listing.remove(&Err(block)).unwrap_or_default());
        rows.push(Row {
            place,
            ir: function.exit_of(block),
            visa,
            registers: registers(span.end - 1),
            ..Row::default()
        });
    }
    rows
}

/// For each varying value, the one that it owes that to.
fn causes(Routine { function, plan, .. }: &Routine) -> IdMap<Value, Option<Value>> {
    let uniformity = &plan.uniformity;
    let mut sources: IdMap<Value, Option<Value>> = IdMap::filled(function.nodes.len(), None);
    let varies = |value: &Value| !uniformity.is_uniform(*value);
    for block in function.blocks.ids() {
        for &value in
            function[block].body.iter().filter(|&&it| !matches!(function[it].op.uniform_if(), UniformIf::Never))
        {
            sources[value] = function.operands(value).iter().copied().find(varies);
        }
        for edge in function[block].terminator.edges.iter().filter(|edge| !uniformity.is_divergent_join(edge.target)) {
            for (&parameter, argument) in function[edge.target].parameters.iter().zip(&edge.arguments) {
                sources[parameter] = sources[parameter].or(Some(*argument).filter(varies));
            }
        }
    }
    // Following first sources can go round a loop, and then the value where that shows stands for the cause.
    let mut causes = IdMap::filled(function.nodes.len(), None);
    for value in function.nodes.ids().filter(varies) {
        let (mut path, mut next) = (Vec::new(), value);
        while causes[next].is_none() {
            causes[next] = Some(next);
            path.push(next);
            next = sources[next].unwrap_or(next);
        }
        let cause = causes[next];
        path.into_iter().for_each(|step| causes[step] = cause);
    }
    causes
}

fn reason(function: &Function, value: Value, cause: Value) -> String {
    let (node, name) = (&function[cause], function.name_of(cause));
    let why = match node.op {
        Op::Input => "is the work-item's own".to_owned(),
        Op::Parameter if function[function.entry()].parameters.contains(&cause) => {
            "is an argument of the function".to_owned()
        }
        Op::Parameter => "depends on the path that each lane took".to_owned(),
        Op::Spread => "comes from a loop that lanes leave on different trips".to_owned(),
        op => format!("comes from `{}`, which gives each lane its own", op.name()),
    };
    let line = if node.location.line > 0 { format!(" (line {})", node.location.line) } else { String::new() };
    if cause == value { format!("varying: it {why}") } else { format!("varying: {name}{line} {why}") }
}
