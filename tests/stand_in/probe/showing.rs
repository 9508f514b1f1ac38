//! `-F`, `-L` and `-V`.

use super::{Shop, assert_has};

#[test]
fn functions_lines_and_variables_are_shown() {
    let shop = Shop::built("cc -g -O0 -pthread calls.c -o app");
    assert_eq!(shop.sh("perf probe -x app -F 's* | t*'"), "sell\nship\ntick\n");
    assert_eq!(shop.sh("perf probe -x app -F --filter '(s* & !*p) | area'"), "area\nsell\n");
    let lines = "      2  \tlong weight = order->parts[2] * count;\n         \n      4  \tnote(weight);\n";
    assert_eq!(shop.sh("perf probe -x app -L ship:2+3"), format!("<ship@./calls.c:2>\n{lines}"));
    assert_eq!(shop.sh("perf probe -x app -L calls.c:49-49"), "<./calls.c:49>\n     49  \tnote(weight);\n");

    let variables = "\t\tchar*\tcity\n\t\tint\tcount\n\t\tlong\tweight\n\t\tstruct order*\torder\n";
    assert_eq!(shop.sh("perf probe -x app -V ship"), format!("Available variables at ship\n\t@<ship+0>\n{variables}"));
    let externs = shop.sh("perf probe -x app -V ship --externs --range --filter 'total | count | stdout'");
    ["[EXT]\tlong\ttotal\n", "\tstdout\n", "[VAL]\tint\tcount\t@<ship+[0-"]
        .iter()
        .for_each(|part| assert_has(&externs, part));
    assert_eq!(shop.sh("perf probe -x app -V note").matches("long\tamount").count(), 2);

    // Moved, saved by another editor, and with an escape for the terminal.
    shop.sh(r"mkdir moved; sed 's/$/\r/; s/note(weight)/\x1b[2J/' calls.c >moved/calls.c; rm calls.c");
    assert_has(&shop.refusal("-x app -L ship"), "give the source's folder with -s");
    assert_eq!(shop.sh("perf probe -x app -s moved -L ship:4-4"), "<ship@moved/calls.c:4>\n      4  \t\\x1b[2J;\n");
}

#[test]
fn flags_that_do_not_go_together_are_refused() {
    let shop = Shop::built("true");
    for arguments in ["", "-l -F", "-q -v f", "-V 'f x'", "-l -x a", "--range f", "f:1+2", "-L f:9-1", "-x a -a f -x b"]
    {
        shop.sh(&format!("perf probe {arguments} && exit 1; test $? = 129"));
    }
}
