//! The text of samples whose print format compiles.

mod common;

use common::*;

fn assert_everywhere(cases: &[(&str, &str)]) {
    for machine in MACHINES {
        order(machine).assert_prints(cases);
    }
}

#[test]
fn format_strings() {
    assert_everywhere(&[
        (r#""""#, ""),
        (r#""100%% \"a\"\t\\" " b\101\x42\n""#, "100% \"a\"\t\\ bAB\n"),
        ("\"two\nlines\"", "two\nlines"),
        (r#""guest="%s" drink="%s"", __get_str(guest), REC->drink"#, r#"guest="Ada" drink="tea""#),
        (r#""%s", "a, " "b)""#, "a, b)"),
    ]);
}

#[test]
fn integer_conversions() {
    assert_everywhere(&[
        (r#""%d %i %u %x %X %o", REC->debt, REC->chill, REC->debt, 255, 255, 8"#, "-7 -2 4294967289 ff FF 10"),
        (r#""%hhd %hu %lld %Lx", REC->sugar, REC->chill, REC->debt, REC->serial"#, "-56 65534 -7 8000000000000001"),
        (r#""%5d|%-5d|%05d|%-05d|%+d|% d", -7, -7, -7, -7, 7, 7"#, "   -7|-7   |-0007|-7   |+7| 7"),
        (r#""%.3d|%06.3d|%.0d|%*d|%*d|%.*d", -7, 7, 0, 3, 7, -3, 7, -1, 0"#, "-007|   007||  7|7  |0"),
        (r#""%#x %#x %#06x %#X %#o %#o", 0, 26, 26, 26, 8, 0"#, "0 0x1a 0x001a 0X1A 010 0"),
        (r#""%c%c%2c%c", 'a', REC->drink[1], '\'', 0"#, "ae '"),
    ]);
}

#[test]
fn operators_bind_as_in_c() {
    assert_everywhere(&[
        (r#""%d %d %d", 10 - REC->sugar - 3, REC->sugar * (2 + 3), 2 + REC->sugar / 7 % 5"#, "-193 1000 5"),
        (r#""%d %d %d", 1 << REC->cups[0] - 8, REC->sugar & (8 | 1), 1 | 2 ^ 3 & REC->sugar"#, "4 8 3"),
        (r#""%d %d %d", 1 < 2 == 1, 0 && 0 || 1, !REC->debt ? 1 : REC->chill != -2 ? 2 : 3"#, "1 1 3"),
        (r#""%d %d %d %d", -REC->debt, ~REC->sugar, !!REC->serial, +REC->chill"#, "7 -201 1 -2"),
        (r#""%d %d %d %d", REC->debt <= -7, REC->debt >= 0, REC->debt ?: 1, (REC)->debt + 7 ?: 1"#, "1 0 -7 1"),
        (r#""%d %d", REC->debt > 0 && 1 / 0, REC->debt || 1 / 0"#, "0 1"),
    ]);
}

#[test]
fn types_convert_as_in_c() {
    assert_everywhere(&[
        (r#""%d %d %d %d", REC->debt / 2, REC->debt >> 1, REC->debt % 4, REC->debt < 0"#, "-3 -4 -3 1"),
        (r#""%d %d %u", REC->debt < 0U, REC->debt < 1LL, (unsigned)REC->debt >> 28"#, "0 1 15"),
        (r#""%lld %lld %lld %d", -2147483648, -0x80000000, 0xffffffffU + 1, 010"#, "-2147483648 2147483648 0 8"),
        (r#""%d %d %d %d", (s8)REC->sugar, (__u16)-1, (bool)REC->sugar, (uint8_t)(300)"#, "-56 65535 1 44"),
        (r#""%llx %d %d", (extras_t)-1, ( mystery_t)5, (enum size)REC->sugar"#, "ffffffff 5 200"),
        (r#""%zu %zu %zu", sizeof(u16), sizeof(REC->cups), sizeof REC->cups[0]"#, "2 6 2"),
        (r#""%p %p", (u32 *)REC->greeting + 2, (void *)REC->greeting - 1"#, "0xc0de0048 0xc0de003f"),
        (r#""%d %d", __builtin_expect(!!(REC->debt), 0), REC->ent.pid"#, "1 321"),
        (
            r#""%x %x", __builtin_constant_p(REC->extras) ? 0 : __fswab16(REC->extras), __builtin_bswap32(1)"#,
            "2500 1000000",
        ),
        (r#""%d", ({ int a = (REC->sugar); typeof(a) b = (128); ((a) < (b) ? (a) : (b)); })"#, "128"),
    ]);
}

#[test]
fn strings_and_arrays() {
    assert_everywhere(&[
        (r#""%s %s %s", REC->drink, __get_str(guest), __get_rel_str(note)"#, "tea Ada hot"),
        (r#""%5s|%-5s|%.2s|%.*s", REC->drink, REC->drink, REC->drink, 1, REC->drink"#, "  tea|tea  |te|t"),
        (r#""%s %s %c", __get_str(guest) + 1, &REC->drink[4], "xyz"[REC->cups[0] - 9]"#, "da junk y"),
        (r#""%s", __get_str(guest)[0] ? __get_str(guest) : "nobody""#, "Ada"),
        (r#""%s %s %s", REC->greeting, (char *)REC->greeting, REC->caller"#, r#"say "hi": now say "hi": now c0ffee1c"#),
        (r#""%u %u %u", REC->cups[2], *REC->cups, __get_dynamic_array_len(tables)"#, "300 10 8"),
        (r#""%x", ((unsigned long *)__get_dynamic_array(tables))[0]"#, "10f"),
        (r#""%s|%s", __print_hex(REC->drink, 3), __print_hex_str(__get_dynamic_array(guest), 2)"#, "74 65 61|4164"),
        (r#""%s|%s", __print_array(REC->cups, 3, sizeof(u16)), __print_hex(REC->drink, REC->debt)"#, "10 20 300|"),
        (r#""%s", __print_dynamic_array(guest, 1)"#, "{0x41,0x64,0x61,0x0}"),
        (r#""%s %s", __get_bitmask(tables), __get_cpumask(tables)"#, "00000002,0000010f 0-3,8,33"),
        (r#""%*pb %*pbl", 36, __get_dynamic_array(tables), 9, __get_dynamic_array(tables)"#, "2,0000010f 0-3,8"),
    ]);
}

#[test]
fn recorded_bytes_are_written_unchanged() {
    let event = Event::new(LITTLE_64).array("char name[4]", b"\x1b\xff\n\t");
    let mut out = Vec::new();
    event.parse(r#""%s", REC->name"#).format(ID).unwrap().print(&event.raw(), &kernel_symbol, &mut out);
    assert_eq!(out, b"\x1b\xff\n\t");
}

#[test]
fn flags_and_symbolic_names() {
    assert_everywhere(&[
        (r#""%s", __print_flags(REC->extras, "|", {5, "both"}, {1, "milk"}, {1 << 5, "ice"})"#, "both|ice"),
        (r#""%s", __print_flags(REC->extras, ", ", {0, "none"}, {4, "lemon"}, {-1, ((void *)0)})"#, "lemon, 0x21"),
        (r#""[%s]", __print_flags(0, "|", {UNKNOWN, "a"}, {1ULL << 63, "b"})"#, "[]"),
        (r#""%s", __print_flags_u64(REC->serial, "", {1ULL << 63, "T"}, {1, "B"}, { })"#, "TB"),
        (r#""%-6s|", __print_flags(REC->extras & 5, "+", {1, "a"}, {4, "b"})"#, "a+b   |"),
        (
            r#""%s %s", __print_symbolic(REC->debt, {-7, "owed"},), __print_symbolic(REC->debt, {7, "a"})"#,
            "owed 0xfffffff9",
        ),
        (r#""%s", __print_symbolic(0, {1 << UNKNOWN, "a"}, {UNKNOWN, "b"}, {1ULL << 32, "c"})"#, "0x0"),
        (r#""%s", __print_symbolic_u64(3, {TIMER_SOFTIRQ, "a"}, {NET_RX_SOFTIRQ, "b"})"#, "b"),
    ]);
}

#[test]
fn pointers_and_symbols() {
    assert_everywhere(&[
        (r#""%p %p %px %12pK|", REC->greeting, ((void *)0), 16, 16"#, "0xc0de0040 (nil) 0x10         0x10|"),
        (
            r#""%ps %pS %pf %pF", REC->caller, REC->caller, REC->caller, (void *)REC->caller"#,
            "brew brew+0x1c brew brew+0x1c",
        ),
        (r#""%pS %ps", REC->greeting, 0"#, "0xc0de0040 0x0"),
        (r#""%pa", &REC->serial"#, "0x8000000000000001"),
    ]);
}

#[test]
fn addresses_and_identifiers() {
    let bytes = [0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xab, 0, 1];
    for machine in MACHINES {
        let event = Event::new(machine)
            .array("u8 a[16]", &bytes)
            .array("u8 four[8]", &[&machine.bytes(2, 2)[..], &[0x1f, 0x90, 192, 0, 2, 1]].concat())
            .array(
                "u8 six[28]",
                &[&machine.bytes(10, 2)[..], &[0, 80, 0, 0, 0, 5], &bytes, &machine.bytes(3, 4)].concat(),
            );
        for (conversion, field, text) in [
            ("%pI4", "a", "32.1.13.184"),
            ("%pi4", "a", "032.001.013.184"),
            ("%pI4l", "a", "184.13.1.32"),
            ("%pI4h", "a", if machine.big_endian { "32.1.13.184" } else { "184.13.1.32" }),
            ("%pI6", "a", "2001:0db8:0000:0000:0000:0000:00ab:0001"),
            ("%pi6", "a", "20010db8000000000000000000ab0001"),
            ("%pI6c", "a", "2001:db8::ab:1"),
            ("%pIS", "four", "192.0.2.1"),
            ("%pISpc", "four", "192.0.2.1:8080"),
            ("%pISc", "six", "2001:db8::ab:1"),
            ("%pISpc", "six", "[2001:db8::ab:1]:80"),
            ("%pISpfsc", "six", "[2001:db8::ab:1]:80/5%3"),
            ("%pISpc", "a", "(einval)"),
            ("%pM", "a", "20:01:0d:b8:00:00"),
            ("%pMF", "a", "20-01-0d-b8-00-00"),
            ("%pmR", "a", "0000b80d0120"),
            ("%pU", "a", "20010db8-0000-0000-0000-000000ab0001"),
            ("%pUL", "a", "B80D0120-0000-0000-0000-000000AB0001"),
            ("%ph", "a", "20"),
            ("%3ph", "a", "20 01 0d"),
            ("%4phC", "a", "20:01:0d:b8"),
            ("%4phN", "a", "20010db8"),
            ("%pU", "four", "?"),
        ] {
            event.assert_prints(&[(&format!("\"{conversion}\", REC->{field}"), text)]);
        }
    }
}

#[test]
fn fields_follow_the_print_format_where_it_shows_them() {
    let event = order(LITTLE_64);
    let data = event.parse(r#""%s 0%o at 0x%02x %d", REC->greeting, REC->extras, (int)REC->sugar, REC->debt + 1"#);
    let mut out = Vec::new();
    data.format(ID).unwrap().print_fields(&event.raw(), &mut out);
    assert_eq!(
        String::from_utf8(out).unwrap(),
        "debt=-7 chill=-2 sugar=0xc8 extras=37 serial=9223372036854775809 caller=0xc0ffee1c greeting=say \"hi\": now \
         drink=tea cups=ARRAY[0a, 00, 14, 00, 2c, 01] guest=Ada note=hot tables=ARRAY[0f, 01, 00, 00, 02, 00, 00, 00]"
    );
}
