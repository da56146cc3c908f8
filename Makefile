PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

RELEASE = $(CARGO_TARGET_DIR)/release
TOOLS = $(basename $(notdir $(wildcard bins/*.rs)))
PAGES = $(wildcard man/*.[157])
DEMO = tests/data/demo/perf.txt.gz
OUT = $(CARGO_TARGET_DIR)/demo
EXAMPLES = $(wildcard man/examples/*.*)
EXAMPLEDIR = $(DATADIR)/doc/pscat/examples
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DIST = pscat-tools-$(VERSION)-$(shell uname -m)

.PHONY: all demo test test-interop lint bench fuzz install uninstall dist clean

all:
	$(CARGO) build --release --locked

demo: all
	$(RELEASE)/pscat $(DEMO) > $(OUT).rec
	$(RELEASE)/psfilter --cpu 1 $(OUT).rec | $(RELEASE)/pscat-fold > $(OUT).folded
	@sort -k 2,2nr $(OUT).folded | sed 3q
	$(RELEASE)/pscat-top -n 8 $(OUT).rec
	$(RELEASE)/pscat-cat --preset system --rules tests/data/examples/indexer.rules $(OUT).rec | \
	    $(RELEASE)/pscat-report --title 'The pscat demo' > $(OUT).html
	@echo 'Open $(abspath $(OUT).html) in a browser.'

test:
	$(CARGO) test --locked

# The tests that need outside programs, which .ci/run shows how to install, and all the others
# again. They run the optimized binaries, since a fault can show in those alone.
test-interop: all
	PSCAT_BIN_DIR=$(abspath $(RELEASE)) $(CARGO) test --locked --tests --no-fail-fast -- --include-ignored

lint:
	$(CARGO) fmt --check
	$(CARGO) check --locked
	$(CARGO) clippy --locked --all-targets -- -D warnings
	$(CARGO) fmt --check --manifest-path tests/fuzz/Cargo.toml
	shellcheck .ci/run .ci/current-perf $(wildcard man/examples/*.sh tests/fuzz/*.sh)
	ruff check --no-cache man tests
	ruff format --no-cache --check man tests
	mypy --strict --cache-dir $(CARGO_TARGET_DIR)/mypy $(wildcard man/examples/*.py)

# make bench [FILE='perf.txt ...'] [ONLY='pipeline ...'] [RUNS=5]
bench:
	$(CARGO) bench --locked --bench bench -- $(ONLY) $(FILE)

# make fuzz [ONLY='records ...'] [FUZZ_SECONDS=300]; needs `cargo install cargo-fuzz`.
FUZZ_SECONDS ?= 300
fuzz:
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(ONLY)

install: all
	install -d "$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(DATADIR)/bash-completion/completions" \
	    "$(DESTDIR)$(DATADIR)/zsh/site-functions" "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d"
	set -e; for tool in $(TOOLS); do \
	    install -m 755 $(RELEASE)/$$tool "$(DESTDIR)$(BINDIR)"; \
	    $(RELEASE)/$$tool --completions bash > "$(DESTDIR)$(DATADIR)/bash-completion/completions/$$tool"; \
	    $(RELEASE)/$$tool --completions zsh > "$(DESTDIR)$(DATADIR)/zsh/site-functions/_$$tool"; \
	    $(RELEASE)/$$tool --completions fish > "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/$$tool.fish"; \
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

# A tarball that runs where it is unpacked, laid out like a PREFIX.
dist:
	rm -rf $(CARGO_TARGET_DIR)/dist
	$(MAKE) install DESTDIR=$(CARGO_TARGET_DIR)/dist PREFIX=/$(DIST)
	install -m 644 README.md LICENSE $(CARGO_TARGET_DIR)/dist/$(DIST)
	tar -czf $(CARGO_TARGET_DIR)/$(DIST).tar.gz -C $(CARGO_TARGET_DIR)/dist $(DIST)

clean:
	$(CARGO) clean
