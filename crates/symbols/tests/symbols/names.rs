//! Demangling.

use tachy_symbols::Settings;

use crate::fixture::{Folder, frames, load, name};

/// A mangled name, then how it is spelled without and with parameters.
const NAMES: [[&str; 3]; 13] = [
    ["_ZNO1S3strEv", "S::str", "S::str() &&"],
    ["_ZN1VILj4ELln12EE3getEv", "V<4u, -12l>::get", "V<4u, -12l>::get()"],
    ["_ZN1MIiJEE3runEv", "M<int>::run", "M<int>::run()"],
    ["_ZN1n1C3getEi", "n::C::get", "n::C::get(int)"],
    ["_ZNK1n1C4sizeEv", "n::C::size", "n::C::size() const"],
    ["_ZN1nL1fIlEET_S1_i.isra.0.cold", "n::f<long>", "long n::f<long>(long, int) [clone .isra.0] [clone .cold]"],
    ["_Z5applyIPFviEEvT_", "apply<void (*)(int)>", "void apply<void (*)(int)>(void (*)(int))"],
    [
        "_ZZ4workiENKUliE_clEi",
        "work(int)::{lambda(int)#1}::operator()",
        "work(int)::{lambda(int)#1}::operator()(int) const",
    ],
    ["_ZThn8_N1D1fEv", "non-virtual thunk to D::f", "non-virtual thunk to D::f()"],
    ["_ZN4core3ptr13drop_in_place17h0123456789abcdefE.llvm.42", "core::ptr::drop_in_place", "core::ptr::drop_in_place"],
    ["_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar", "mycrate::foo::bar"],
    ["_Zebra", "_Zebra", "_Zebra"],
    ["plain.part.0", "plain.part.0", "plain.part.0"],
];

fn spelled(mangled: &[&str], settings: Settings) -> Vec<String> {
    let folder = Folder::new();
    folder.write("n.s", mangled.iter().map(|name| format!("{name}: .skip 4\n")).collect::<String>());
    folder.run("cc -shared -nostdlib n.s -o n");
    let binary = load(settings, folder.path("n"), None).unwrap();
    mangled.iter().map(|mangled| name(&binary, folder.offset("n", mangled))).collect()
}

#[test]
fn each_spelling() {
    let column = |index: usize| NAMES.map(|row| row[index]);
    assert_eq!(spelled(&column(0), Settings { demangle: false, ..Settings::default() }), column(0));
    assert_eq!(spelled(&column(0), Settings::default()), column(1));
    assert_eq!(spelled(&column(0), Settings { parameters: true, ..Settings::default() }), column(2));
}

#[test]
fn expression_templates_are_demangled() {
    let mangled = format!("_ZN4EvalIN2ns2OpI{}NS0_1MES2_EE{}E3runEv", "NS1_I".repeat(8), "S2_EE".repeat(8));
    let expected = format!("Eval<{}ns::M{}>::run", "ns::Op<".repeat(9), ", ns::M> ".repeat(9)).replace(" ,", ",");
    assert_eq!(spelled(&[&mangled], Settings::default()), [expected]);
}

#[test]
fn names_that_explode_or_nest_too_deeply_stay_mangled() {
    let doubling: String = "0123456789ABCDEFGHIJKLMNOPQRSTUV".chars().map(|id| format!("S0_IS{id}_S{id}_E")).collect();
    let exploding = format!("_Z1fI1aIiE{}EvT_", doubling.replacen("S0_IS0_S0_E", "", 1));
    let deep = format!("_Z1fI{}iEvv", "P".repeat(100_000));
    let deep_rust = format!("_RINvC1a1f{}iE", "R".repeat(100_000));
    let never_closed = format!("_Z1fI{}", "SaI".repeat(40));
    let mangled = [exploding.as_str(), &deep, &deep_rust, &never_closed];
    assert!(spelled(&mangled, Settings::default()) == mangled);
}

#[test]
#[ignore = "needs g++"]
fn cpp_frames_and_stubs() {
    let folder = Folder::new();
    folder.write(
        "p.cc",
        r#"namespace n { void elsewhere(int);
           template <class T> struct Box { __attribute__((always_inline)) void get(T) {
               asm volatile(".hidden marker\nmarker: nop");
           } };
           void work(int x) { Box<long>().get(x); elsewhere(x); } }"#,
    );
    folder.run("g++ -g -O1 -fPIC -shared p.cc -o p");
    assert_eq!(frames(&folder.load("p"), folder.offset("p", "marker")), ["n::Box<long>::get p.cc:3", "n::work p.cc:5"]);
    let stubs = [folder.names_in("p", ".plt"), folder.names_in("p", ".plt.sec")].concat();
    assert!(stubs.contains(&"n::elsewhere@plt".into()), "{stubs:?}");
}

#[test]
#[ignore = "needs rustc on the path"]
fn rust_frames() {
    let folder = Folder::new();
    folder.write(
        "p.rs",
        r#"mod m { #[inline(always)] #[allow(named_asm_labels)] pub fn inner() {
               unsafe { std::arch::asm!(".hidden marker", "marker: nop") }
           } }
           #[inline(never)] fn work() { m::inner() }
           fn main() { work() }"#,
    );
    for flags in [
        "",
        "-Csymbol-mangling-version=v0",
        "-Csplit-debuginfo=unpacked",
        "-Csplit-debuginfo=packed",
        "-Csplit-debuginfo=packed -Cdwarf-version=5",
    ] {
        folder.run(&format!("rm -f *.dwo *.dwp; rustc -g -O p.rs {flags}"));
        assert_eq!(frames(&folder.load("p"), folder.offset("p", "marker")), ["p::m::inner p.rs:2", "p::work p.rs:4"]);
    }
}
