//! Every arithmetic rule tests itself: a kernel is made from its pattern, and must give what LLVM gives on the CPU.
//!
//! Each rule runs on each of its platforms and at each of its typings. With `XEGEN_RULE_ROUNDS=N` it runs N times on
//! every pair of the two, with more values. `XEGEN_RULES=TEXT` keeps the rules whose place or text contains `TEXT`.

mod cpu;
mod demand;
mod kernel;
mod llvm;
mod meanings;
mod oracle;
mod sample;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use fastrand::Rng;
use oracle::Oracle;
use rayon::prelude::*;
use sample::{Expression, Instantiation, Pattern, Term};
use xegen::internals::harness::Module;
use xegen::internals::ir::{Flags, Op, Scalar};
use xegen::internals::tables::{Platform, RULES};
use xegen::internals::{compile_module, fired_rules};

/// Expressions that are tried before a rule is taken not to fire at a typing.
const ATTEMPTS: usize = 60;

/// How many that fire are checked when their constants differ, and in how many work-groups.
const CONSTANT_VARIANTS: usize = 2;
const QUICK_GROUPS: usize = 6;
const THOROUGH_GROUPS: usize = 48;

/// A rule at one typing on one platform.
struct Trial<'a> {
    rule: usize,
    pattern: &'a Pattern,
    platform: Platform,
    seed: u64,
}

#[derive(Default)]
struct Tally {
    kernels: usize,
    /// By any kernel, whichever rule it was made from.
    fired: BTreeSet<usize>,
    /// By rule, the results compared in the kernels made from it that fired it.
    compared: BTreeMap<usize, usize>,
    /// The first of each rule.
    failures: BTreeMap<usize, String>,
}

fn describe(rule: usize) -> String {
    format!("{}:{}: {}", RULES[rule].file, RULES[rule].line, RULES[rule].head)
}

impl Trial<'_> {
    /// The first takes every operand at run time. The others look for what the rule's conditions ask.
    fn expressions(&self) -> impl Iterator<Item = Expression> {
        let mut random = Rng::with_seed(self.seed);
        let attempt =
            move |attempt| Instantiation { random: &mut random, shaped: attempt % 2 == 1 }.expression(self.pattern);
        (0..ATTEMPTS).map_while(attempt).filter(|expression| !expression.inputs.is_empty())
    }

    fn run(&self, oracle: &Oracle, groups: usize, tally: &Mutex<Tally>) -> Result<(), String> {
        let (mut random, mut checked, mut tried) = (Rng::with_seed(!self.seed), 0, BTreeSet::new());
        for expression in self.expressions() {
            if !tried.insert(expression.to_string()) {
                continue;
            }
            let simd = random.choice(self.platform.simd_widths()).copied();
            let context = |message: String| {
                format!("{message}\n    on {} at SIMD{}, in {expression}", self.platform, simd.unwrap_or(0))
            };
            let mut options = xegen::Options::new(self.platform);
            options.simd = simd;
            let program =
                compile_module(kernel::module(&expression), &options).map_err(|error| context(error.to_string()))?;
            let fired = fired_rules(&program);
            if !fired.contains(&self.rule) {
                continue;
            }
            let mut module = Module::of(program);
            let compared = kernel::check(&mut module, &expression, oracle, groups, &mut random).map_err(context)?;
            let mut tally = tally.lock().unwrap();
            tally.kernels += 1;
            tally.fired.extend(fired);
            *tally.compared.entry(self.rule).or_default() += compared;
            checked += usize::from(compared > 0);
            if checked == CONSTANT_VARIANTS || checked > 0 && !expression.has_constants() {
                break;
            }
        }
        Ok(())
    }
}

fn trials(sample: &sample::Sample, rounds: Option<u64>) -> Vec<Trial<'_>> {
    let platforms: Vec<_> = Platform::all().collect();
    let mut pairs: Vec<_> = (sample.typings.iter().enumerate())
        .flat_map(|(index, typing)| typing.platforms.iter().map(move |&platform| (index, platform)))
        .collect();
    if rounds.is_none() {
        Rng::with_seed(RULES[sample.rule].head.len() as u64).shuffle(&mut pairs);
        let (mut typings, mut platforms) = (BTreeSet::new(), BTreeSet::new());
        pairs.retain(|&(typing, platform)| typings.insert(typing) | platforms.insert(platform));
    }
    // The seed does not depend on the rule's number, so a new rule changes no other rule's values.
    let text = RULES[sample.rule].head.bytes().fold(0u64, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()));
    let trial = |(seed, &(typing, platform)): (u64, &(usize, usize))| Trial {
        rule: sample.rule,
        pattern: &sample.typings[typing].pattern,
        platform: platforms[platform],
        seed: text.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(seed << 20),
    };
    (0..).zip((0..rounds.unwrap_or(1)).flat_map(|_| &pairs)).map(trial).collect()
}

#[test]
fn every_arithmetic_rule_agrees_with_llvm() {
    let rounds = std::env::var("XEGEN_RULE_ROUNDS").ok().map(|rounds| rounds.parse().unwrap());
    let filter = std::env::var("XEGEN_RULES").unwrap_or_default();
    let samples = sample::samples();
    let chosen = samples.iter().filter(|sample| describe(sample.rule).contains(&filter));
    let mut trials: Vec<_> = chosen.flat_map(|sample| trials(sample, rounds)).collect();
    let mut unknown = BTreeSet::new();
    let mut examples = Vec::new();
    trials.retain(|trial| {
        let Some(expression) = trial.expressions().next() else { return false };
        let without_meaning: Vec<_> =
            expression.operations().map(|(op, _)| op).filter(|op| !oracle::knows(*op)).collect();
        unknown.extend(without_meaning.iter().map(|op| (matches!(op, Op::Intrinsic(_)), op.name())));
        examples.extend(without_meaning.is_empty().then_some(expression));
        without_meaning.is_empty()
    });
    let (oracle, tally) = (Oracle::new(examples.iter()), Mutex::new(Tally::default()));
    let groups = if rounds.is_some() { THOROUGH_GROUPS } else { QUICK_GROUPS };
    trials.par_iter().for_each(|trial| {
        if let Err(message) = trial.run(&oracle, groups, &tally) {
            tally.lock().unwrap().failures.entry(trial.rule).or_insert(message);
        }
    });

    let Tally { kernels, fired, compared, failures } = tally.into_inner().unwrap();
    let rules: BTreeSet<_> = trials.iter().map(|trial| trial.rule).collect();
    println!("{} rules, {kernels} kernels, {} results compared", rules.len(), compared.values().sum::<usize>());
    for rule in
        (0..RULES.len()).filter(|rule| filter.is_empty() && !fired.contains(rule) && RULES[*rule].refusal.is_none())
    {
        println!("not fired here: {}", describe(rule));
    }
    let unfired =
        rules.iter().filter(|rule| compared.get(rule).is_none_or(|count| *count == 0) && !failures.contains_key(rule));
    let mut problems: Vec<_> =
        failures.iter().map(|(rule, message)| format!("{}\n    {message}", describe(*rule))).collect();
    problems.extend(unfired.map(|rule| format!("{}\n    no kernel made from its pattern fires it", describe(*rule))));
    for (is_intrinsic, name) in unknown {
        let message = format!("`{name}` has no `meaning`, so its rules are not compared");
        if is_intrinsic { println!("{message}") } else { problems.push(message) }
    }
    assert!(!rules.is_empty() && problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}

/// Each edit gives the code that a wrong rule would: a signed shift, the wrong extreme, the wrong half.
#[test]
fn wrong_rules_are_caught() {
    let platform = Platform::from_name("tgllp").unwrap();
    for (op, ty, right, wrong) in [
        (Op::Lshr, Scalar::I32, " shr (", " asr ("),
        (Op::Fmin, Scalar::F32, " min (", " max ("),
        (Op::Umulh, Scalar::I32, " mulh (", " mul ("),
    ] {
        let mut expression = Expression::default();
        let operands = vec![expression.input(ty), expression.input(ty)];
        expression.push(ty, Term::Operation(op, Flags::empty(), operands));
        let oracle = Oracle::new([&expression].into_iter());
        let check = |replacement: &str| {
            let program = compile_module(kernel::module(&expression), &xegen::Options::new(platform)).unwrap();
            let mut module = Module::of(program);
            module.texts.values_mut().for_each(|text| *text = text.replace(right, replacement));
            kernel::check(&mut module, &expression, &oracle, QUICK_GROUPS, &mut Rng::with_seed(1))
        };
        assert!(check(right).unwrap() > 100);
        assert!(check(wrong).unwrap_err().contains("LLVM gives"));
    }
}
