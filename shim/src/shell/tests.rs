use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::testing::checkout;

#[test]
fn a_script_names_its_files() {
    const A: &[&str] = &["src/a.rs"];
    let page = "app/(shop)/[id]/page.tsx";
    let root = checkout(&["src/a.rs", "src/b.rs", "a.rs", "lib/x/c d.rs", page]);
    let table: &[(&str, &[&str])] = &[
        ("cat a.rs src/a.rs", &["a.rs", "src/a.rs"]),
        ("/bin/cat src/a.rs", A),
        ("sed -n '1,80p' \"src/a.rs\"", A),
        ("nl -ba src/a.rs|head -5", A),
        ("rg -n 'fn a(|b;' src/a.rs 2>&1", A),
        ("grep -n 'Vec<T> x' src/a.rs 2>/dev/null", A),
        ("LC_ALL=C awk '{print $1}' <src/a.rs", A),
        ("cat \\\n  src/a.rs # it's here", A),
        ("cat lib/x/c\\ d.rs", &["lib/x/c d.rs"]),
        ("cat 'app/(shop)/[id]/page.tsx'", &[page]),
        ("cd src && cat a.rs", A),
        ("cd lib; cd x\ncat 'c d.rs'", &["lib/x/c d.rs"]),
        ("(cd src && cat a.rs); cat a.rs", &["src/a.rs", "a.rs"]),
        ("cd \"$(git rev-parse --show-toplevel)\" && cat src/a.rs", A),
        ("cat $PWD/src/a.rs", A),
        ("f=src/a.rs; cat $f", A),
        ("cat src/*.rs", &["src/a.rs", "src/b.rs"]),
        (
            "for f in src/?.rs; do cat $f; done",
            &["src/a.rs", "src/b.rs"],
        ),
        ("rg -n x lib", &["lib/x/c d.rs"]),
        ("git grep x -- src/", &["src/a.rs", "src/b.rs"]),
        ("git show HEAD:src/a.rs", A),
        ("git -C src --no-pager log -p a.rs", A),
        ("bash -lc 'cd src && cat a.rs | head'", A),
        ("bash <<EOF\ncd src\ncat a.rs\nEOF", &["src/a.rs", "a.rs"]),
        ("python3 -c \"print(open('src/a.rs').read())\"", A),
        ("python3 - <<'PY'\nopen('src/a.rs')\nPY", A),
        ("echo x >> src/new.rs", &["src/new.rs"]),
        ("cat src/a.rs 'never closed", A),
        ("cat missing.rs src /dev/null", &[]),
        ("rg -n x . && ls src && cargo test > $LOG", &[]),
        ("rm src/a.rs", &[]),
        ("", &[]),
    ];
    for (script, expected) in table {
        let expected: Vec<_> = expected.iter().map(|file| root.path().join(file)).collect();
        assert_eq!(effects(script, root.path()).files, expected, "{script}");
    }
}

#[test]
fn a_here_document_is_the_text_of_its_file_and_holds_no_commands() {
    let root = checkout(&["a.rs"]);
    let text = "// It's \"new; git add\nx > y\n";
    for script in [
        format!("cat > new.rs <<'EOF'\n{text}EOF\ncat a.rs"),
        format!("cat <<- EOF >new.rs && cat a.rs\n{text}\tEOF"),
        format!("tee -a new.rs <<EOF >/dev/null\n{text}EOF\nwc a.rs"),
    ] {
        let effects = effects(&script, root.path());
        let files = ["new.rs", "a.rs"].map(|file| root.path().join(file));
        assert_eq!(effects.files, files, "{script}");
        assert_eq!(
            effects.written,
            [(files[0].clone(), text.to_owned())],
            "{script}"
        );
        assert!(!effects.prepares_commit, "{script}");
    }
}

#[test]
fn the_steps_towards_a_commit_are_noticed() {
    for (script, expected) in [
        ("git status --short", true),
        ("cargo test && git add -A", true),
        ("git -C app -c color.ui=never --no-pager diff", true),
        ("bash -lc '/usr/bin/git push'", true),
        ("git commit -m \"$(cat <<'EOF'\nIt's \"odd\nEOF\n)\"", true),
        ("gh pr create --fill", true),
        ("git log --grep add", false),
        ("gh issue list", false),
        ("echo 'git add'", false),
    ] {
        let effects = effects(script, Path::new("/no-such"));
        assert_eq!(effects.prepares_commit, expected, "{script}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_script_gives_only_absolute_paths(script in "(sh |cd |<<|[a.é '\"\\\\\n|&;()<>#$-]){0,40}") {
        let effects = effects(&script, Path::new("/no-such"));
        prop_assert!(effects.files.iter().all(|file| file.is_absolute()));
    }
}

#[test]
fn only_a_script_that_is_known_to_read_writes_nothing() {
    use proto::calls::Script::*;
    for (script, expected) in [
        (
            "cd src && rg x | head; sed -n '1,9p' a.rs 2>/dev/null",
            WritesNothing,
        ),
        ("bash -lc 'git status && git diff'", WritesNothing),
        ("cat a.rs > b.rs", MayWrite),
        ("sed -i s/a/b/ a.rs", MayWrite),
        ("sh work.sh", MayWrite),
        ("cat work | bash", MayWrite),
        ("git pull", MayWrite),
        ("git apply theirs.patch && cargo fmt", Applies),
        ("patch -p1 < theirs.patch", Applies),
    ] {
        assert_eq!(
            effects(script, Path::new("/no-such")).script,
            expected,
            "{script}"
        );
    }
}
