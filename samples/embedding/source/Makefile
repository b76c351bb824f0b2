# A C program that compiles the C from `doall build` with its own flags, and links to the runtime alone.
#
#   make && ./count
DOALL ?= doall
CFLAGS ?= -O3

count: main.c primes.c
	$(CC) $(CFLAGS) $^ $$(pkg-config --libs doall-runtime) $(LDFLAGS) -o $@

primes.c: primes.doall
	$(DOALL) build $< --emit c -o $@
