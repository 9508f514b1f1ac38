//! perf's sort keys for memory, and the line for each sample.

use tachy_format::Sample;

use crate::built::*;
use crate::support::recording::Saved;

fn recording() -> Saved {
    let mut builder = intel();
    let blocked = LOAD | L3 | MODIFIED | TLB_HIT | 2 << 40;
    for offset in [0x48, 0x48, 0x50] {
        builder.sample_with(&[CODE + 0x10], access(blocked, HEAP + offset, 100 | 7 << 32 | 3 << 48));
    }
    // Only the older bits name this level, and only the newer ones the region.
    let old = LOAD | RAM & !(15 << 33) | TLB_MISS | LOCKED | 9 << 46;
    builder.sample_with(
        &[CODE + 0x20],
        Sample { phys_addr: 1 << 30, data_page_size: 2 << 20, ..access(old, STACK + 0x1040, 700) },
    );
    builder.file()
}

#[test]
fn each_key_tells_rows_apart_and_latency_weighs_them() {
    let saved = recording();
    let cases: [(&str, &[&str]); 9] = [
        ("mem,snoop,op", &["70.00% 1 Local RAM hit N/A LOAD", "30.00% 3 L3 hit HitM LOAD"]),
        ("tlb,locked,blocked", &["70.00% 1 L2 miss Yes N/A", "30.00% 3 L1 or L2 hit No Data"]),
        ("local_weight,local_ins_lat,local_retire_lat", &["70.00% 1 700 0 0", "30.00% 3 100 7 3"]),
        ("weight,ins_lat", &["70.00% 1 700 0", "30.00% 3 300 21"]),
        ("dso_daddr,data_page_size,data_node", &["70.00% 1 [stack] 2M 1", "30.00% 3 [heap] 4K 0"]),
        ("dcacheline,addr", &["70.00% 1 [.] 0x000000007ff01040 0x400020", "30.00% 3 [.] 0x0000000001000040 0x400010"]),
        (
            "data_page,mem_region",
            &["70.00% 1 [.] 0x000000007fe00000 Memory region 1", "30.00% 3 [.] 0x0000000001000000 N/A"],
        ),
        ("type", &["70.00% 1 (stack operation)", "30.00% 3 (unknown)"]),
        (
            "symbol_daddr",
            &["70.00% 1 [.] 0x000000007ff01040", "20.00% 2 [.] 0x0000000001000048", "10.00% 1 [.] 0x0000000001000050"],
        ),
    ];
    for (keys, expected) in cases {
        assert_eq!(rows(&saved.tachy(&format!("mem report --sort {keys}")).success()), expected, "{keys}");
    }
}

#[test]
fn a_key_about_memory_implies_the_mode() {
    let saved = recording();
    assert_eq!(rows(&saved.tachy("report -s mem").success()), ["70.00% Local RAM hit", "30.00% L3 hit"]);
    assert_eq!(rows(&saved.tachy("report -s local_weight").success()), ["75.00% 100", "25.00% 700"]);
    let row = &json(&saved, "report --mem-mode --json")["events"][0]["rows"][0];
    assert_eq!([&row["mem"], &row["symbol_daddr"], &row["locked"]], ["Local RAM hit", "0x7ff01040", "Yes"]);
}

#[test]
fn mem_reports_own_flags_add_columns() {
    let saved = recording();
    let first = |args: &str| rows(&saved.tachy(&format!("mem report {args}")).success()).remove(0);
    assert_eq!(first("-s mem -p --data-page-size -x ;"), "70.00%;1;Local RAM hit;[.] 0x0000000040000000;2M");
    assert_eq!(first("-T"), "70.00% 1 Local RAM hit N/A L2 miss (stack operation)");
    assert_eq!(first("-D -x , -p"), "10,10,0x400010,0x1000048,0x0000000001000048,100,0x20668800842,/nowhere/app:???");
}
