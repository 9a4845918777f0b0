kernelgate_library(codec src/frame.cpp)
kernelgate_unit_test(codec_test SOURCES tests/frame_test.cpp LIBRARIES kernelgate::codec)
