// Polynomials, and quotients of two, each with a relative error under 2^-28. Terms are listed from
// the lowest degree. tools/fit_constants.py derives them.
#pragma once

#include <array>

namespace kernelgate::reference::float_maths {

/// tanh(r log(2) / 2) / r in r^2, for |r| <= 1/2.
constexpr std::array kExp2Above{7.21502311418867, 0.05770056652461114};
constexpr std::array kExp2Below{20.818156144323517, 1.0};

/// log((1 + s) / (1 - s)) / s in s^2, for |s| <= 0.172.
constexpr std::array kLog{1.9999999986526622, 0.6666681505647624, 0.39974857098830807,
                          0.29924427445451734};

/// The same to 2^-37, since pow multiplies its error by up to 104.
constexpr std::array kFineLog{2.0000000000082228, 0.6666666525017458, 0.4000038464253279,
                              0.285350425365098, 0.2361660023555208};

/// The same for |s| <= 1/3.
constexpr std::array kLongLog{1.9999999998077662,  0.6666667921006055,  0.39998696037175524,
                              0.28620613465026307, 0.21394247753379908, 0.24409757373742533};

/// sin(r) / r in r^2, for |r| <= pi/2.
constexpr std::array kSine{0.9999999999793657,      -0.16666666609248912,  0.008333330730070245,
                           -0.00019840833694406308, 2.752400599300507e-06, -2.3868856052420868e-08};

/// atan(t) / t in t^2, for |t| <= 1.
constexpr std::array kArctangentAbove{19.815567337917717, 22.373744206140454, 5.670829242705708,
                                      0.17631189724432234};
constexpr std::array kArctangentBelow{19.815567354901127, 28.97893093505853, 11.367412802238547,
                                      1.0};

/// tanh(x) / x in x^2, for |x| <= 9.5.
constexpr std::array kTanhAbove{801654.92452355,    109481.99553514704,  3078.079712926555,
                                21.991372582206637, 0.02342490608627776, -8.989048356312694e-06};
constexpr std::array kTanhBelow{801654.9262013155, 376700.2878956715, 21757.54504760336,
                                311.69915964480083, 1.0};

/// erf(x) / x in x^2, for |x| <= 4.
constexpr std::array kErfAbove{4344907.38700579,   742734.8843225893,  214641.36125500474,
                               16271.886567637335, 1582.2213936163387, 26.094678814897414};
constexpr std::array kErfBelow{3850573.905849982,
                               1941756.6575486632,
                               452413.37090047105,
                               62735.87613853323,
                               5470.090586520776,
                               279.0042452576347,
                               1.0};

/// P(Z > x) exp(x^2 / 2), for a standard normal Z and 0 <= x <= 16.
constexpr std::array kNormalTailAbove{55.097675409624664, 46.65945004278646,
                                      19.02367328943047,  4.094037909065864,
                                      0.3989689028354807, -4.0578497391675933e-07};
constexpr std::array kNormalTailBelow{110.19535050911232, 181.24209097269315, 127.55967352995536,
                                      48.65389454461338,  10.264133008398723, 1.0};

}  // namespace kernelgate::reference::float_maths
