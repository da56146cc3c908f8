//! The ways to install the tools. Each builds them afresh, so `make test-interop` runs these.

mod util;

use util::{assert_contains, root, sh, tools};

const PIPELINE: &str = r#"
    "$bin"/pscat "$DATA"/demo/perf.txt.gz | "$bin"/psfilter --cpu 1 | "$bin"/pscat-fold > folded
    grep -m 1 checksum folded
    for tool in "$bin"/*; do "$tool" --version; done
"#;

/// Runs `script`, which sets `bin`, and then the tools that are there.
fn check(script: &str) -> String {
    let outcome = sh(format!("{script}\n{PIPELINE}")).env("ROOT", root("")).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    for tool in tools() {
        assert_contains(&outcome.text(), &format!("{tool} {}\n", env!("CARGO_PKG_VERSION")));
    }
    outcome.text()
}

#[test]
#[ignore = "needs make, and a release build"]
fn make_install_honours_prefix_and_destdir() {
    let listing = check(
        r#"make -C "$ROOT" install PREFIX=/opt/p DESTDIR="$PWD/stage" >&2
        bin=stage/opt/p/bin; find stage -type f"#,
    );
    for path in [
        "man/man1/psfilter.1",
        "man/man5/pscat-record.5",
        "man/man7/pscat-intro.7",
        "doc/pscat/examples/nightly.sh",
        "bash-completion/completions/pscat",
        "zsh/site-functions/_pscat-fold",
        "fish/vendor_completions.d/psfilter.fish",
    ] {
        assert_contains(&listing, &format!("stage/opt/p/share/{path}\n"));
    }
}

#[test]
#[ignore = "needs make, and a release build"]
fn the_tarball_runs_from_an_empty_directory() {
    let listing = check(
        r#"make -C "$ROOT" dist >&2; tar -xvzf "$ROOT"/target/pscat-tools-*.tar.gz
        bin=$(echo pscat-tools-*/bin)"#,
    );
    assert_contains(&listing, "/share/man/man1/pscat.1\n");
    assert_contains(&listing, "/share/zsh/site-functions/_pscat\n");
}

#[test]
#[ignore = "needs the release build"]
fn the_tools_of_the_main_pipeline_stay_under_3_mb() {
    let script = r#"make -C "$1" >&2; cd "$1"/target/release
        ls pscat psfilter pscat-fold pscat-cat alloc-fold | xargs -I @ find @ -size +2929k"#;
    let outcome = sh(script).arg(root("")).run();
    assert_eq!((outcome.status, outcome.text()), (0, String::new()), "{}", outcome.stderr);
}

#[test]
#[ignore = "needs git, and a build of its own"]
fn cargo_installs_from_git_and_from_the_packaged_crate() {
    let install =
        r#"cargo install --debug --locked --root "$PWD/root" --target-dir "$ROOT/target/install""#;
    check(&format!(r#"{install} --git "file://$ROOT" pscat-tools; bin=root/bin"#));
    check(&format!(
        r#"cargo package --manifest-path "$ROOT/Cargo.toml" --no-verify --allow-dirty --target-dir packed
        tar -xzf packed/package/*.crate; {install} --path pscat-tools-*; bin=root/bin"#
    ));
}
