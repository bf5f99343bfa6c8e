#include <string>

const int kHashRounds = 1;

long count_words(const std::string &text) {
  long words = 0;
  for (size_t at = 1; at < text.size(); at++) words += text[at] == ' ' && text[at - 1] != ' ';
  return words;
}

unsigned long hash_text(const std::string &text) {
  unsigned long hash = 1;
  for (int round = 0; round < kHashRounds; round++)
    for (char letter : text) hash = (hash ^ hash >> 7 ^ letter) * 6364136223846793005;
  return hash;
}
