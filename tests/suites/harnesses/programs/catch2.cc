// Each iteration sleeps, which a busy machine disturbs far less than computing.
#ifdef CATCH2_V3
#include <catch2/catch_all.hpp>
#else
#define CATCH_CONFIG_MAIN
#define CATCH_CONFIG_ENABLE_BENCHMARKING
#include <catch2/catch.hpp>
#endif
#include <unistd.h>

static std::string variable(const char* name) { return getenv(name) ? getenv(name) : ""; }

TEST_CASE("encode, [all]", "[codec]") {
  int micros = GENERATE(2000, 3000);
  SECTION("buffer") {
    BENCHMARK("of " + std::to_string(micros)) { return usleep(micros); };
  }
}

TEST_CASE("parse", "[text]") {
  std::string fault = variable("FAULT");
  int micros = 40 * (100 + atoi(variable("EXTRA_PERCENT").c_str()));
  BENCHMARK("text") {
    if (fault == "error") throw std::runtime_error("bad input");
    if (fault == "crash") abort();
    if (fault == "exit") _exit(0);
    return usleep(micros);
  };
  REQUIRE(fault != "late");
#ifdef CATCH2_V3
  if (fault == "skip") SKIP("no input");
#endif
}

TEST_CASE("manual only", "[.]") { FAIL("a hidden test ran"); }

TEST_CASE("no benchmark") { REQUIRE(variable("FAULT") != "test"); }
