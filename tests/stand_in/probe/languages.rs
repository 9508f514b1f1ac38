//! C++ and Rust names.

use super::{Shop, assert_has};

/// Checks that a name finds exactly these symbols.
#[track_caller]
fn finds(shop: &Shop, name: &str, symbols: &[&str]) {
    let mut expected = Vec::from_iter(symbols.iter().map(|symbol| shop.address("app", symbol)));
    expected.sort_unstable();
    let expected = String::from_iter(expected.iter().map(|address| format!("{address:#x}\n")));
    assert_eq!(shop.sh(&format!("perf probe -x app -D '{name}' | cut -d : -f 3")), expected, "{name}");
}

#[test]
#[ignore = "needs a C++ compiler"]
fn cpp_functions_go_by_the_names_that_people_type() {
    let shop = Shop::built("cc -g -O2 -fno-exceptions names.cpp -o app");
    let (by_count, by_name) = ("shop::Cart::add(int)", "shop::Cart::add(char");
    finds(&shop, "add", &["add(long)"]);
    finds(&shop, "Cart::add", &[by_count, by_name]);
    finds(&shop, "shop::Cart::add(int)", &[by_count]);
    finds(&shop, "add(const char *, int)", &[by_name]);
    finds(&shop, "_ZN4shop4Cart3addEi", &[by_count]);
    finds(&shop, "shop::twice", &["shop::twice<int>", "shop::twice<long>"]);
    finds(&shop, "twice<long>", &["shop::twice<long>"]);
    finds(&shop, "Cart::operator+", &["shop::Cart::operator+"]);
    // What -F lists can be pasted, and gives a valid name.
    let defined =
        shop.sh("perf probe -x app -F 'shop::*' | while read -r name; do perf probe -x app -D \"$name\"; done");
    assert_eq!(defined.lines().count(), 7);
    assert_has(&defined, "p:probe_app/shop_Cart_add ");
    assert_has(&shop.sh("perf probe -x app -D 'Cart::add(int) items this->id shop::limit'"), " items=+8(%");
    // Overloads with other parameters cannot share an event.
    assert_has(&shop.sh("perf probe -x app -D 'Cart::add $params'"), "p:probe_app/Cart_add_1 ");
}

#[test]
fn rust_functions_go_by_their_paths() {
    let shop = Shop::built("true");
    // rustup looks in the real home.
    let mut rustc = std::process::Command::new("rustc");
    rustc.args(["-g", "-Cprefer-dynamic", "-o"]).args([shop.0.path("app"), shop.0.path("names.rs")]);
    assert!(rustc.status().unwrap().success());
    let places = |name: &str| shop.sh(&format!("perf probe -x app -D '{name}' | cut -d : -f 3"));
    assert_eq!(places("names::shop::twice").lines().count(), 2);
    assert_eq!(places("twice::<u8>").lines().count(), 1);
    assert_eq!(places("crate::shop::Cart::add"), places("names.rs:16"));
    assert_eq!(places("Cart::price"), places("names.rs:24"));
    assert_eq!(places("<names::shop::Cart as names::shop::Priced>::price"), places("Priced::price"));
    assert_eq!(places("shop::half").lines().count(), 1);
    let defined = shop.sh("perf probe -x app -D 'shop::Cart::add count self.items second=self.pair.1'");
    ["p:probe_app/shop_Cart_add ", " count=+", " items=+", "(%sp)):s32\n"]
        .iter()
        .for_each(|part| assert_has(&defined, part));
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_reference_stands_for_what_it_refers_to() {
    let source = "struct box { int *p; }; int f(int &n, box &b, int (&row)[4], int *&p) { return n + *b.p + row[0] + *p; } int main() {}";
    let shop = Shop::built(&format!("echo '{source}' | cc -g -O2 -x c++ - -o app"));
    let loads = |variable: &str| {
        let defined = shop.sh(&format!("perf probe -x app -D 'f it={variable}'"));
        let fetch = defined.trim().split_once(" it=").unwrap().1;
        format!("{} {}", fetch.split_once('%').unwrap().0, fetch.rsplit_once(':').unwrap().1)
    };
    assert_eq!(loads("n"), "+0( s32");
    assert_eq!(loads("row[2]"), "+8( s32");
    assert_eq!(loads("p[3]"), "+12(+0( s32");
    assert_eq!(loads("b"), " x64");
    assert_has(&shop.sh("perf probe -x app -D 'f b[1]' 2>&1 || true"), "is no array or pointer");
}
