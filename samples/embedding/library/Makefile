# A C program with a shared library from `doall build`. Only the command is needed: the library holds the
# runtime, and its header includes none of Doall's.
#
#   make && ./scores
DOALL ?= doall

scores: main.c libstats.so
	$(CC) $(CFLAGS) main.c -L. -lstats -Wl,-rpath,'$$ORIGIN' $(LDFLAGS) -o $@

libstats.so: stats.doall
	$(DOALL) build $< --emit lib -o $@
