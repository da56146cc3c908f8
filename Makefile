PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

# The Cargo profile, and the Rust target if one is named, of the tools to build and install.
PROFILE = release
TARGET =
BUILT = $(CARGO_TARGET_DIR)$(TARGET:%=/%)/$(PROFILE)

TOOLS = $(basename $(notdir $(wildcard bins/*.rs)))
PAGES = $(wildcard man/*.[157])
SCRIPT = $(wildcard lib/output/report/script/*.js)
EXAMPLES = $(wildcard man/examples/*.*)
EXAMPLEDIR = $(DATADIR)/doc/pscat/examples
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

.PHONY: all demo test test-interop lint bench fuzz install uninstall dist dist-aarch64 deb clean

all:
	$(CARGO) build --locked --profile $(PROFILE) $(TARGET:%=--target %)

DEMO_TOOLS = pscat psfilter pscat-fold pscat-top pscat-cat pscat-report
QUICK = $(CARGO_TARGET_DIR)/quick
OUT = $(CARGO_TARGET_DIR)/demo
demo:
	$(CARGO) build --locked --profile quick $(DEMO_TOOLS:%=--bin %)
	$(QUICK)/pscat tests/data/demo/perf.txt.gz > $(OUT).rec
	$(QUICK)/psfilter --cpu 1 $(OUT).rec | $(QUICK)/pscat-fold > $(OUT).folded
	@sort -k 2,2nr $(OUT).folded | sed 3q
	$(QUICK)/pscat-top -n 8 $(OUT).rec
	$(QUICK)/pscat-cat --preset system --rules tests/data/examples/indexer.rules $(OUT).rec | \
	    $(QUICK)/pscat-report --title 'The pscat demo' > $(OUT).html
	@echo 'Open $(abspath $(OUT).html) in a browser.'
	@echo 'The tools in $(QUICK) are not optimized. `make` builds the fast ones, in $(BUILT).'

test:
	$(CARGO) test --locked

# Other projects' test data may be missing, unless this is CI or PSCAT_PUBLIC_DATA says where it is.
ifeq ($(filter true,$(CI))$(PSCAT_PUBLIC_DATA)$(wildcard ../shared/public),)
SKIP_PUBLIC_DATA = --skip public_data
endif

# The tests that need outside programs, which .ci/run shows how to install, and all the others
# again. They run the optimized binaries, since a fault can show in those alone.
test-interop: all
	PSCAT_BIN_DIR=$(abspath $(BUILT)) $(CARGO) test --locked --tests --no-fail-fast -- \
	    --include-ignored $(SKIP_PUBLIC_DATA)
ifdef SKIP_PUBLIC_DATA
	@echo "SKIPPED, since they need other projects' test data (tests/README.md says which):"
	@$(CARGO) test --locked --tests --quiet -- --list public_data | sed -n 's/^\(.*\): test$$/    \1/p'
endif

# Shell scripts are known by their name or their first line.
SHELL_SCRIPTS = $(shell find . \( -name .git -o -name target -o -name corpus \) -prune -o -type f -exec \
    awk 'FILENAME ~ /\.(ba)?sh$$/ || /^.!.*[\/ ](ba|da)?sh( |$$)/ { print FILENAME } { nextfile }' {} +)
lint:
	$(CARGO) fmt --check
	$(CARGO) check --locked
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) fmt --check --manifest-path tests/fuzz/Cargo.toml
	shellcheck $(SHELL_SCRIPTS)
	tsc --noEmit --allowJs --checkJs --strict --target es2023 --module es2022 $(SCRIPT)
	eslint --config .eslint.config.mjs $(SCRIPT) lib/launch/preload.cjs
	ruff check --no-cache man tests
	ruff format --no-cache --check man tests
	mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy $(wildcard man/examples/*.py tests/browser/*.py)

# make bench [FILE='perf.txt ...'] [ONLY='pipeline ...'] [RUNS=5]
bench:
	$(CARGO) bench --locked --bench bench -- $(ONLY) $(FILE)

# make fuzz [ONLY='records ...'] [FUZZ_SECONDS=300]; needs `cargo install cargo-fuzz`.
FUZZ_SECONDS ?= 300
fuzz:
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(ONLY)

# The tools write their own completions, so those for another machine need an EMULATOR.
EMULATOR =
install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(DATADIR)/bash-completion/completions" \
	    "$(DESTDIR)$(DATADIR)/zsh/site-functions" "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d"
	set -e; for tool in $(TOOLS); do \
	    install -m 755 $(BUILT)/$$tool "$(DESTDIR)$(BINDIR)"; \
	    $(EMULATOR) $(BUILT)/$$tool --completions bash > "$(DESTDIR)$(DATADIR)/bash-completion/completions/$$tool"; \
	    $(EMULATOR) $(BUILT)/$$tool --completions zsh > "$(DESTDIR)$(DATADIR)/zsh/site-functions/_$$tool"; \
	    $(EMULATOR) $(BUILT)/$$tool --completions fish > "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/$$tool.fish"; \
	done
	set -e; for page in $(PAGES); do \
	    install -d "$(DESTDIR)$(MANDIR)/man$${page##*.}"; \
	    install -m 644 $$page "$(DESTDIR)$(MANDIR)/man$${page##*.}"; \
	done
	install -d "$(DESTDIR)$(EXAMPLEDIR)"
	install -m 755 $(EXAMPLES) "$(DESTDIR)$(EXAMPLEDIR)"

uninstall:
	for tool in $(TOOLS); do \
	    rm -f "$(DESTDIR)$(BINDIR)/$$tool" "$(DESTDIR)$(DATADIR)/bash-completion/completions/$$tool" \
	        "$(DESTDIR)$(DATADIR)/zsh/site-functions/_$$tool" \
	        "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/$$tool.fish"; \
	done
	for page in $(notdir $(PAGES)); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done
	for example in $(notdir $(EXAMPLES)); do rm -f "$(DESTDIR)$(EXAMPLEDIR)/$$example"; done

# A tarball that runs where it is unpacked, laid out like a PREFIX. Its tools are linked statically,
# so that they do not need a C library as new as this machine's.
ARCH = $(shell uname -m)
DIST = pscat-tools-$(VERSION)-$(ARCH)
STAGE = $(CARGO_TARGET_DIR)/stage
dist:
	rm -rf $(STAGE)/$(DIST)
	RUSTFLAGS="$$RUSTFLAGS -C target-feature=+crt-static" \
	    $(MAKE) install TARGET=$(ARCH)-unknown-linux-gnu DESTDIR=$(STAGE) PREFIX=/$(DIST)
	install -m 644 README.md LICENSE $(STAGE)/$(DIST)
	echo 'These tools include the GNU C Library, which is under the GNU LGPL, version 2.1 or later.' \
	    'Its source and licence are at https://www.gnu.org/software/libc/.' \
	    'To link them with another copy of it, run `make dist` in their source.' | \
	    fold -s > $(STAGE)/$(DIST)/NOTICE
	chmod -R go=rX $(STAGE)/$(DIST)
	tar -czf $(CARGO_TARGET_DIR)/$(DIST).tar.gz --owner 0 --group 0 -C $(STAGE) $(DIST)

# The same, cross-built. It needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and
# qemu-user, and a Cargo that has the target: `rustup target add aarch64-unknown-linux-gnu`.
AARCH64_CARGO ?= $(CARGO)
dist-aarch64:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	    $(MAKE) dist ARCH=aarch64 EMULATOR=qemu-aarch64 CARGO="$(AARCH64_CARGO)"

# A package for Debian and its kin, linked to this machine's libraries. It needs dpkg-dev.
deb:
	rm -rf $(STAGE)/deb
	$(MAKE) install DESTDIR=$(STAGE)/deb/debian/pscat-tools PREFIX=/usr
	.debian/build $(STAGE)/deb $(VERSION) $(CARGO_TARGET_DIR)

clean:
	$(CARGO) clean
