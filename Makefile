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

.PHONY: all demo test test-interop lint bench install uninstall clean

all:
	$(CARGO) build --release --locked

demo: all
	$(RELEASE)/pscat $(DEMO) | $(RELEASE)/psfilter --cpu 1 | $(RELEASE)/pscat-fold > $(CARGO_TARGET_DIR)/demo.folded
	@echo 'The heaviest stacks on CPU 1, in nanoseconds:'
	@awk '{ print $$NF, $$1 }' $(CARGO_TARGET_DIR)/demo.folded | sort -rn | head -n 5

test:
	$(CARGO) test --locked

# The tests that need outside programs. .ci/run shows how to install them.
test-interop:
	$(CARGO) test --locked --tests --no-fail-fast -- --ignored

lint:
	$(CARGO) fmt --check
	$(CARGO) check --locked
	$(CARGO) clippy --locked --all-targets -- -D warnings
	shellcheck .ci/run $(wildcard man/examples/*.sh)

# make bench [FILE='perf.txt ...'] [ONLY='pipeline ...'] [RUNS=5]
bench:
	$(CARGO) bench --locked --bench bench -- $(ONLY) $(FILE)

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

uninstall:
	for tool in $(TOOLS); do \
	    rm -f "$(DESTDIR)$(BINDIR)/$$tool" "$(DESTDIR)$(DATADIR)/bash-completion/completions/$$tool" \
	        "$(DESTDIR)$(DATADIR)/zsh/site-functions/_$$tool" \
	        "$(DESTDIR)$(DATADIR)/fish/vendor_completions.d/$$tool.fish"; \
	done
	for page in $(notdir $(PAGES)); do rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page"; done

clean:
	$(CARGO) clean
