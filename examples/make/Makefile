# make && build/app
# With no GPU: make TIRC_SIMULATOR=1

TIRC_OUTPUT_DIR = build
TIRC_KERNELS = axpy
axpy_FLAGS = -D 'n=T.dynamic("n")'
include $(shell pkg-config --variable=makefile tirc)

build/app: app.c $(TIRC_OBJECTS)
	$(CC) $(CFLAGS) $(TIRC_CFLAGS) $^ $(TIRC_LIBS) -o $@

clean:
	$(RM) -r build

.PHONY: clean
