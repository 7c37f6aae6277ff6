use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

/// Each file as `old > new`, with `-` for a side that it lacks.
fn files(text: &str) -> Vec<String> {
    let side = |path: &Option<String>| path.clone().unwrap_or_else(|| "-".to_owned());
    let diff = parse(text);
    diff.files
        .iter()
        .map(|file| format!("{} > {}", side(&file.old_path), side(&file.new_path)))
        .collect()
}

/// Each line as `old,new`, its marker and its text.
fn lines(text: &str) -> Vec<String> {
    let number = |number: Option<u32>| number.map(|n| n.to_string()).unwrap_or_default();
    let show = |line: &Line| {
        let marker = match line.kind {
            LineKind::Added => '+',
            LineKind::Removed => '-',
            LineKind::Context => '=',
        };
        let old = number(line.old_number);
        let new = number(line.new_number);
        format!("{old},{new}{marker}{}", line.text)
    };
    parse(text).lines().map(show).collect()
}

#[test]
fn a_git_header_names_its_file() {
    for (header, expected) in [
        ("a/src/x.rs b/src/x.rs", "src/x.rs > src/x.rs"),
        ("i/src/x.rs w/src/x.rs", "src/x.rs > src/x.rs"),
        ("src/x.rs src/x.rs", "src/x.rs > src/x.rs"),
        ("b/x.rs b/x.rs", "b/x.rs > b/x.rs"),
        ("old/1/src/x.rs new/src/x.rs", "src/x.rs > src/x.rs"),
        ("a/a b/c d b/a b/c d", "a b/c d > a b/c d"),
        ("a b/a a b/a", "a b/a > a b/a"),
        (r#""a/\350\250\255 x" "b/\350\250\255 x""#, "設 x > 設 x"),
        (r#""a/q\"\t\\" "b/q\"\t\\""#, "q\"\t\\ > q\"\t\\"),
        ("a/x b/x\nold mode 100644\nnew mode 100755", "x > x"),
        ("a/x b/x\nBinary files a/x and b/x differ", "x > x"),
        ("a/x b/x\nnew file mode 100644", "- > x"),
        ("a/x b/x\ndeleted file mode 100644", "x > -"),
        (
            "b/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x",
            "- > b/x",
        ),
        ("a/p q b/r s\nrename from p q\nrename to r s", "p q > r s"),
        (
            "p/x q/x\nrename from p/x\nrename to q/x\n--- p/x\n+++ q/x",
            "p/x > q/x",
        ),
        (
            "a/x \"b/\\303\\251\"\ncopy from x\ncopy to \"\\303\\251\"",
            "x > é",
        ),
        ("a/x b/y\n--- a/x\n+++ b/y", "x > y"),
        ("a/x b/x\r\n--- a/x\r\n+++ b/x\r", "x > x"),
    ] {
        let text = format!("diff --git {header}\n");
        assert_eq!(files(&text), [expected], "{text}");
        assert_eq!(lines(&text), [""; 0], "{text}");
    }
}

#[test]
fn other_headers_name_their_files() {
    let cases: &[(&str, &[&str])] = &[
        ("--- a/x y\t\n+++ b/x y\t\n", &["x y > x y"]),
        ("--- /dev/null\n+++ b/x\n", &["- > x"]),
        ("--- a/x\n+++ /dev/null\n", &["x > -"]),
        ("--- a/p/x\n+++ b/q/x\n", &["p/x > q/x"]),
        (
            "diff -ru old/x new/x\n--- old/x\t2026-01-01\n+++ new/x\t2026-01-02\n",
            &["x > x"],
        ),
        ("diff --cc x\nindex 1,2..3\n--- a/x\n+++ b/x\n", &["x > x"]),
        ("@@ -1 +1 @@\n-a\n+b\n", &["- > -"]),
        ("+cut off\ndiff --git a/x b/x\n", &["- > -", "x > x"]),
        (
            "--- x\n+++ x\n@@ -1,9 +1,9 @@\n-cut off\n--- y\n+++ y\n@@ -1 +1 @@\n",
            &["x > x", "y > y"],
        ),
        (
            "--- x\n+++ x\n@@ -1 +1 @@\n--- y\n+++ y\n@@ -5 +5 @@\n",
            &["x > x"],
        ),
        ("", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(files(text), *expected, "{text}");
    }
}

#[test]
fn lines_have_their_kind_and_numbers() {
    let cases: &[(&str, &[&str])] = &[
        (
            "@@ -7,2 +9,3 @@\n a\n-b\n+c\n+d\n",
            &["7,9=a", "8,-b", ",10+c", ",11+d"],
        ),
        ("@@ -1,0 +2 @@\n+a\n@@ -5 +5,0 @@\n-b\n", &[",2+a", "5,-b"]),
        ("@@ -1 +1 @@\r\n-a\r\n+b\r\n", &["1,-a", ",1+b"]),
        (
            "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+a\n",
            &["1,-a", ",1+a"],
        ),
        (
            "@@ -1,2 +1,2 @@\n--- a\n+++ b\n @@ c\n",
            &["1,--- a", ",1+++ b", "2,2=@@ c"],
        ),
        (
            "@@ -0,0 +1 @@\n+diff --git a/x b/x\n",
            &[",1+diff --git a/x b/x"],
        ),
        ("@@ -1,2 +1,3 @@\n\n\ta\n+b\n", &["1,1=", "2,2=\ta", ",3+b"]),
        (
            "\x1b[36m@@ -0,0 +1 @@\x1b[m\n\x1b[32m+\x1b[m\x1b[32ma\x1b[m\x1b[41m\r\x1b[m\n",
            &[",1+a"],
        ),
        ("@@ -0,0 +1 @@\n+\x1b[31mred\n", &[",1+\x1b[31mred"]),
        (
            "@@@ -1,2 -1,2 +1,3 @@@\n  a\n +b\n+ c\n",
            &["1,1=a", "2,2+b", ",3+c"],
        ),
        // The header announces more lines than there are, and then fewer.
        ("@@ -1,50 +1,60 @@\n a\n+b", &["1,1=a", ",2+b"]),
        ("@@ -1 +1 @@\n a\n+b\n", &["1,1=a", ",2+b"]),
        // These have no numbers.
        (" a\n-b\n+c\n", &[",=a", ",-b", ",+c"]),
        ("@@\n-a\n+b\n", &[",-a", ",+b"]),
        ("@@ -99999999999 +1 @@\n+a\n", &[",+a"]),
        ("diff --git a/x b/x\n+a\n", &[",+a"]),
        ("plain(code);\n設定\n", &[",+plain(code);", ",+設定"]),
    ];
    for (text, expected) in cases {
        assert_eq!(lines(text), *expected, "{text}");
    }
}

#[test]
fn commit_messages_and_signatures_are_not_lines() {
    let change = "diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+a\n";
    let log = format!("commit 1\n\n    One\n\n{change}\ncommit 2\n\n    Two\n\n{change}");
    assert_eq!(lines(&log), [",1+a", ",1+a"]);
    let mail = format!("From 1\nSubject: One\n\n- a list\n---\n x | 1 +\n\n{change}-- \n2.39.5\n");
    assert_eq!(lines(&mail), [",1+a"]);
}

#[test]
fn a_hunk_keeps_its_heading() {
    for (header, expected) in [
        ("@@ -1 +1 @@ fn main() {", "fn main() {"),
        ("@@ fn main() {", "fn main() {"),
        ("@@ -1 +1 @@", ""),
    ] {
        assert_eq!(parse(header).files[0].hunks[0].heading, expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_diff_cut_anywhere_keeps_its_earlier_lines(cut in 0..200_usize) {
        let text = "diff --git \"a/\\303\\251\" \"b/\\303\\251\"\n--- \"a/\\303\\251\"\n\
            +++ \"b/\\303\\251\"\n@@ -1,3 +1,3 @@ 設\n 設定\n-b\n+c\n d\n@@ -9 +9 @@\n-e\n+f\n";
        let mut read = lines(&text[..text.floor_char_boundary(cut)]);
        read.pop();
        prop_assert!(lines(text).starts_with(&read));
    }

    #[test]
    fn no_text_yields_more_lines_than_it_has(
        text in "((diff --git |--- |\\+\\+\\+ |@@ -1|@@@|rename to |)[ab/ \"\\\\é0+@-]{0,9}\n){0,8}"
    ) {
        prop_assert!(parse(&text).lines().count() <= text.lines().count());
    }
}
