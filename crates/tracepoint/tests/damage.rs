//! Formats that cannot be followed, and limits.

mod common;

use common::*;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tachy_tracepoint::PrintProblem;

fn small() -> Event {
    Event::new(LITTLE_64).signed("int debt", 4, -7).dynamic("__data_loc char[] guest", b"Ada\0")
}

#[test]
fn a_format_that_cannot_be_followed_shows_every_field_and_says_why() {
    let nested = |open: &str, close: &str| format!("\"%d\", {}REC->debt{}", open.repeat(5000), close.repeat(5000));
    let doubling = format!("\"%d\", ({{ int a = REC->debt; {} a; }})", "int a = a + a;".repeat(60));
    for (print_fmt, cause) in [
        ("", "is missing"),
        ("debt", "does not start with a string"),
        (r#""open"#, "has a quote that is never closed"),
        (r#""%d %d", REC->debt"#, "has too few arguments"),
        (r#""%f", REC->debt"#, "has the unknown conversion %f"),
        (r#""%d", REC->debt)"#, "has brackets that do not match"),
        (r#""%d", REC->tip"#, "needs a field tip"),
        (r#""%d", REC->debt +"#, "ends too soon"),
        (r#""%d", to_cents(REC->debt)"#, "calls the kernel's to_cents()"),
        (r#""%d", REC->debt & MASK"#, "needs the kernel's MASK, which is not recorded"),
        (r#""%d", *(int *)REC->debt"#, "reads kernel memory that is not recorded"),
        (r#""%p", (struct cup *)64 + REC->debt"#, "needs the size of a kernel structure"),
        (r#""%d", __get_str(guest)"#, "uses an array or a string as a number"),
        (r#""%d", ({ if (REC->debt) 1; 2; })"#, "runs C statements"),
        (&nested("(", ")"), "is nested too deeply"),
        (&nested("- ", ""), "is nested too deeply"),
        (&nested("1 ? 1 : ", ""), "is nested too deeply"),
        (&nested("__print_symbolic(", ")"), "is nested too deeply"),
        (&nested("", " + 1"), "has an expression of more than 512 operations"),
        (&doubling, "has an expression of more than 512 operations"),
        (&nested("", ", 1"), "has more than 1024 arguments"),
        (&nested(&" ".repeat(60), ""), "is longer than 262144 bytes"),
    ] {
        let expected = ("[FAILED TO PARSE] debt=-7 guest=Ada".into(), Some(PrintProblem::FieldsOnly(cause.into())));
        assert_eq!(small().print(print_fmt), expected, "{print_fmt:.80}");
    }
}

#[test]
fn an_unknown_value_that_hides_no_field_leaves_the_rest_of_the_text() {
    let cause = "needs the kernel's now, which is not recorded";
    assert_eq!(
        small().print(r#""age=%lu debt=%d", now - REC->debt, REC->debt"#),
        ("age=? debt=-7".into(), Some(PrintProblem::UnknownValue(cause.into())))
    );
}

#[test]
fn values_that_do_not_exist_are_question_marks() {
    small().assert_prints(&[
        (r#""%d %d %d", 1 / (REC->debt + 7), 1 << REC->debt, REC->debt"#, "? ? -7"),
        (r#""%c %s %s", __get_str(guest)[4], __get_str(guest) + REC->debt, __print_hex(__get_str(guest), 5)"#, "? ? ?"),
    ]);
    let (data, raw) = (small().parse(r#""%d %s.", REC->debt, __get_str(guest)"#), small().raw());
    assert_eq!(printed(data.format(ID).unwrap(), &raw[..raw.len() - 1]), "-7 ?.");
    assert_eq!(printed(data.format(ID).unwrap(), &raw[..9]), "? ?.");
}

#[test]
fn widths_and_output_are_bounded() {
    for print_fmt in [r#""%99999999999d", 1"#, r#""%.*d", 1 << 30, 1"#, r#""%*s", 1 << 31, "a""#] {
        assert_eq!(small().print(print_fmt).0.len(), 4096, "{print_fmt}");
    }
    let (text, _) = small().print(&format!("\"{}\"{}", "%4000d".repeat(1000), ", 1".repeat(1000)));
    assert_eq!(&text[1 << 20..], "[TEXT CUT AT 1 MiB]");
}

/// Expressions that are mostly well formed, so that they get as far as being run.
fn expression() -> impl Strategy<Value = String> {
    let words = |text: &'static str| select(text.split(' ').collect::<Vec<_>>());
    let leaves = "0 1 -1 63 0x7fffffff 0x8000000000000000 'a' \"s\" NAME REC->debt REC->sugar REC->serial REC->drink \
                  REC->cups __get_str(note) __get_cpumask(tables) __get_dynamic_array_len(guest)";
    let shapes = "(A*B) A/B A%B (A+B) A-B A<<B A>>B A<B A&&B A|B -A ~A !A *A &A A[B] A?B:A A?:B (s64)A (s8)A (u16*)A \
                  sizeof(A) __fswab64(A) __print_hex(A,B) __print_array(A,B,8) __print_flags(A,\"|\",{B,\"f\"}) ({A;})";
    words(leaves).prop_map(String::from).prop_recursive(4, 16, 2, move |inner| {
        (words(shapes), inner.clone(), inner).prop_map(|(shape, a, b)| {
            shape
                .chars()
                .map(|c| {
                    if c == 'A' {
                        a.clone()
                    } else if c == 'B' {
                        b.clone()
                    } else {
                        c.into()
                    }
                })
                .collect()
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_expression_in_any_conversion_never_panics(
        conversion in "[-+ #0]{0,2}\\*\\.[0-9]?(hh|l|ll)?([dxXocs]|p[sSMIiUhba]?[46Slc]?)",
        width in expression(),
        subject in expression(),
    ) {
        let event = order(LITTLE_32);
        let (text, ..) = event.print(&format!("\"%{conversion}\", {width}, {subject}"));
        prop_assert!(text.len() < 4 << 20);
    }
}
