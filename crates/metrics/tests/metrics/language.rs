//! The formula language.

use fastrand::Rng;
use tachy_metrics::{Constant, Formula, Inputs};

/// `a` is 6, `b` 3 and `zero` 0; SMT is on; nothing else is known.
struct Known;

impl Inputs for Known {
    fn value(&self, name: &str) -> Option<f64> {
        [("a", 6.0), ("b", 3.0), ("zero", 0.0)].into_iter().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    fn constant(&self, constant: &Constant) -> Option<f64> {
        (constant.to_string() == "#smt_on").then_some(1.0)
    }
}

struct Nothing;
impl Inputs for Nothing {}

fn value(text: &str) -> Option<f64> {
    Formula::parse(text).unwrap_or_else(|error| panic!("{text}: {error}")).evaluate(&Known)
}

#[test]
fn operators_bind_as_in_perf() {
    let cases = [
        ("1 + a * b", 19.0),
        ("a - b - 1", 2.0),
        ("a / b / 2", 1.0),
        ("-a + b", -3.0),
        ("7.9 % 4", 3.0),
        ("1 | 0 & 0", 1.0),
        ("1 ^ 1 | 1", 1.0),
        ("a > b & b > 2", 1.0),
        ("1 + 1 if zero else 2 if b else 3", 2.0),
        ("min(a, b) + max(a, b)", 9.0),
        ("d_ratio(a, zero)", 0.0),
        (".5 + 1e3 + 5e-1", 1001.0),
        ("a if #SMT_on else b", 6.0),
        ("unknown > 1 | a > 1", 1.0),
    ];
    for (text, expected) in cases {
        assert_eq!(value(text), Some(expected), "{text}");
    }
}

#[test]
fn what_cannot_be_known_has_no_value() {
    for text in ["a / zero", "a % zero", "unknown + 1", "min(unknown, 1)", "1e308 * 10", "a if unknown else b", "NaN"] {
        assert_eq!(value(text), None, "{text}");
    }
}

#[test]
fn names_keep_their_terms_and_lose_their_escapes() {
    let formula = Formula::parse(r"cpu@UOPS.ANY\,cmask\=1@k / topdown\-fe\-bound + 4K_ALIAS:u").unwrap();
    assert_eq!(formula.needs(&Nothing).names, ["cpu@UOPS.ANY,cmask=1@k", "topdown-fe-bound", "4K_ALIAS:u"]);
}

#[test]
fn a_branch_that_is_not_taken_needs_no_events() {
    let formula = Formula::parse("x if #smt_on else y").unwrap();
    assert_eq!(formula.needs(&Known).names, ["x"]);
    assert_eq!(formula.needs(&Nothing).names, ["x", "y"]);
}

#[test]
fn mistakes_are_placed() {
    for (text, column) in
        [("", 1), ("a +", 4), ("(a", 3), ("a b", 3), ("a if b", 7), ("sqrt(a)", 1), ("a == b", 3), ("1 + é", 5)]
    {
        assert_eq!(Formula::parse(text).unwrap_err().column, column, "{text}");
    }
}

#[test]
fn deep_nesting_is_refused_and_long_chains_are_not() {
    for opening in ["(", "-", "min(1,", "1 if 1 else "] {
        let error = Formula::parse(&opening.repeat(5000)).unwrap_err().to_string();
        assert!(error.contains("nests at most"), "{opening}: {error}");
    }
    assert!(Formula::parse(&"1+".repeat(1 << 20)).unwrap_err().to_string().contains("at most 65536 bytes"));
    assert_eq!(value(&format!("{}1", "1+".repeat(30_000))), Some(30_001.0));
}

/// A random formula with as few brackets as it needs, how tightly it binds, and its value.
fn random(rng: &mut Rng, depth: u32) -> (String, u8, f64) {
    const TIGHTEST: u8 = 7;
    if depth == 0 {
        let (text, value) = rng.choice([("a", 6.0), ("b", 3.0), ("zero", 0.0), ("2", 2.0), ("0.5", 0.5)]).unwrap();
        return (text.into(), TIGHTEST, value);
    }
    let [left, right, third] = [(); 3].map(|()| {
        let depth = rng.u32(..depth);
        random(rng, depth)
    });
    let within =
        |part: &(String, u8, f64), floor| if part.1 < floor { format!("({})", part.0) } else { part.0.clone() };
    let infix = |sign, binding, value| {
        (format!("{} {sign} {}", within(&left, binding), within(&right, binding + 1)), binding, value)
    };
    let (x, y) = (left.2, right.2);
    match rng.u8(..12) {
        0 => infix('|', 1, f64::from(x != 0.0 || y != 0.0)),
        1 => infix('^', 2, f64::from((x != 0.0) != (y != 0.0))),
        2 => infix('&', 3, f64::from(x != 0.0 && y != 0.0)),
        3 => infix('<', 4, f64::from(x < y)),
        4 => infix('>', 4, f64::from(x > y)),
        5 => infix('+', 5, x + y),
        6 => infix('-', 5, x - y),
        7 if y != 0.0 => infix('/', 6, x / y),
        7 | 8 => infix('*', 6, x * y),
        9 => (format!("-{}", within(&left, TIGHTEST)), TIGHTEST, -x),
        10 => (format!("max({}, {})", left.0, right.0), TIGHTEST, x.max(y)),
        _ => (
            format!("{} if {} else {}", within(&left, 1), within(&right, 1), third.0),
            0,
            if y == 0.0 { third.2 } else { x },
        ),
    }
}

#[test]
fn random_formulas_have_the_value_of_their_tree() {
    for seed in 0..3000 {
        let (text, _, expected) = random(&mut Rng::with_seed(seed), 5);
        assert_eq!(value(&text), Some(expected), "seed {seed}: {text}");
    }
}

#[test]
fn the_names_that_are_needed_are_enough() {
    struct Only<'a>(Vec<&'a str>);
    impl Inputs for Only<'_> {
        fn value(&self, name: &str) -> Option<f64> {
            Known.value(name).filter(|_| self.0.contains(&name))
        }
    }
    for seed in 0..3000 {
        let (text, _, expected) = random(&mut Rng::with_seed(seed), 4);
        let formula = Formula::parse(&text).unwrap();
        assert_eq!(formula.evaluate(&Only(formula.needs(&Nothing).names)), Some(expected), "seed {seed}: {text}");
    }
}
