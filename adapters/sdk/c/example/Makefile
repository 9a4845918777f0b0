# make KERNELGATE_INCLUDE=FOLDER, where FOLDER holds kernelgate/plugin.h. Then:
#   kernelgate run --adapter ./mylib.so
KERNELGATE_INCLUDE ?= ../include
CFLAGS ?= -std=c99 -O2 -g -Wall -Wextra -pedantic

mylib.so: mylib.c
	$(CC) $(CFLAGS) -I"$(KERNELGATE_INCLUDE)" -shared -fPIC -o $@ $<
