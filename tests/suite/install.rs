//! The ways to install the tools. Each needs a build, so `make test-interop` runs these.

use crate::util::{assert_contains, root, sh, tools};

const VERSION: &str = env!("CARGO_PKG_VERSION");

const PIPELINE: &str = r#"
    "$bin"/pscat "$DATA"/demo/perf.txt.gz | "$bin"/psfilter --cpu 1 | "$bin"/pscat-fold > folded
    grep -m 1 checksum folded
    for tool in "$bin"/*; do "$tool" --version; done
"#;

/// Prints what the tools make of the bundled recordings, starting each through `$run`.
const RESULTS: &str = r#"
    $run "$bin"/pscat "$DATA"/demo/perf.txt.gz | tee demo.rec
    zstd -c demo.rec | $run "$bin"/psfilter --cpu 1 | $run "$bin"/pscat-fold
    $run "$bin"/pscat-top demo.rec
    $run "$bin"/pscat-cat --preset system demo.rec | $run "$bin"/pscat-report
    for name in pointers.data dwarf.data.gz zstd.data; do
        $run "$bin"/pscat-data --symfs "$DATA"/recordings "$DATA/recordings/$name"
    done
    for case in "$DATA"/perf-script/*.txt; do $run "$bin"/pscat --quiet "$case"; done
"#;

/// What `script` prints. It must succeed, and may use `$ROOT`, `$VERSION` and `$BUILDS`, which is
/// the folder that the Makefile builds in.
#[track_caller]
fn output(script: &str) -> String {
    let builds = root(option_env!("CARGO_TARGET_DIR").unwrap_or("target"));
    let outcome =
        sh(script).env("ROOT", root("")).env("VERSION", VERSION).env("BUILDS", builds).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.text()
}

/// Runs `script`, which sets `bin`, and then the tools that are there.
#[track_caller]
fn check(script: &str) -> String {
    let text = output(&format!("{script}\n{PIPELINE}"));
    for tool in tools() {
        assert_contains(&text, &format!("{tool} {VERSION}\n"));
    }
    text
}

/// Runs `script`, which sets `bin` and `run`, and compares those tools with the ones under test.
#[track_caller]
fn assert_same_results(script: &str) {
    let wanted = output(&format!(r#"bin=$(dirname "$(command -v pscat)") run=; {RESULTS}"#));
    let got = output(&format!("{script}\n{RESULTS}"));
    assert_contains(&got, ";checksum ");
    let difference = got.lines().zip(wanted.lines()).find(|(got, wanted)| got != wanted);
    assert!(got == wanted, "the results differ: {difference:#?}");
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

// The tarballs are built with the quick profile: each would otherwise cost a second release build.
#[test]
#[ignore = "needs make, readelf, zstd, and a build of its own"]
fn the_tarball_runs_where_it_is_unpacked_and_needs_no_library() {
    let unpack = r#"name=pscat-tools-$VERSION-$(uname -m); tar -xzf "$BUILDS/$name.tar.gz"
        bin=$name/bin run="#;
    let listing = check(&format!(
        r#"make -C "$ROOT" dist PROFILE=quick >&2; {unpack}
        find . -type f; readelf --program-headers --dynamic "$bin"/*"#
    ));
    assert_contains(&listing, "/share/man/man1/pscat.1\n");
    assert_contains(&listing, "/share/zsh/site-functions/_pscat\n");
    assert_contains(&listing, " LOAD ");
    assert!(!listing.contains("INTERP") && !listing.contains("(NEEDED)"), "{listing}");
    assert_same_results(unpack);
}

#[test]
#[ignore = "needs Rust and gcc for aarch64, qemu-user, zstd, and a build of its own"]
fn the_tarball_for_aarch64_gives_the_same_results() {
    assert_same_results(
        r#"make -C "$ROOT" dist-aarch64 PROFILE=quick >&2
        name=pscat-tools-$VERSION-aarch64; tar -xzf "$BUILDS/$name.tar.gz"
        bin=$name/bin run=qemu-aarch64"#,
    );
}

#[test]
#[ignore = "needs make, dpkg-dev, lintian, and a release build"]
fn the_debian_package_is_clean_and_installs_and_uninstalls() {
    // dpkg gets a root of its own, where nothing is installed. So the dependencies are checked
    // apart from it, against this machine.
    let listing = check(
        r#"make -C "$ROOT" deb >&2
        deb=$BUILDS/pscat-tools_${VERSION}_$(dpkg --print-architecture).deb
        lintian --fail-on error,warning "$deb" >&2
        depends=$(dpkg-deb --field "$deb" Depends); echo "Depends: $depends"
        dpkg-checkbuilddeps -I -d "$depends" "$ROOT"/.debian/control

        mkdir root
        dpkg=(dpkg --root "$PWD/root" --log log --force-depends,not-root,bad-path --path-include '*')
        "${dpkg[@]}" --install "$deb"
        "${dpkg[@]}" --verify pscat-tools | diff /dev/null - >&2
        cp -r root/usr installed; bin=installed/bin
        "${dpkg[@]}" --purge pscat-tools
        test ! -e root/usr
        find installed -type f"#,
    );
    assert_contains(&listing, "Depends: libc6 (>= ");
    for path in [
        "man/man1/pscat.1.gz",
        "doc/pscat/examples/nightly.sh",
        "zsh/vendor-completions/_pscat-fold",
    ] {
        assert_contains(&listing, &format!("installed/share/{path}\n"));
    }
}

#[test]
#[ignore = "needs the release build"]
fn the_tools_of_the_main_pipeline_stay_under_3_mb() {
    let script = r#"make -C "$ROOT" >&2; cd "$BUILDS"/release
        ls pscat psfilter pscat-fold pscat-cat alloc-fold | xargs -I @ find @ -size +2929k"#;
    assert_eq!(output(script), "");
}

#[test]
#[ignore = "needs git, and a build of its own"]
fn cargo_installs_from_git_and_from_the_packaged_crate() {
    let install =
        r#"cargo install --debug --locked --root "$PWD/root" --target-dir "$BUILDS/install""#;
    check(&format!(r#"{install} --git "file://$ROOT" pscat-tools; bin=root/bin"#));
    check(&format!(
        r#"cargo package --manifest-path "$ROOT/Cargo.toml" --no-verify --allow-dirty --target-dir packed
        tar -xzf packed/package/*.crate; {install} --path pscat-tools-*; bin=root/bin"#
    ));
}
