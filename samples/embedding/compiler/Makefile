# A C program that compiles Doall as it runs.
#
#   make && ./integrate 'x * x'
integrate: main.c
	$(CC) $(CFLAGS) $< $$(pkg-config --cflags --libs doall) $(LDFLAGS) -o $@
