# Prints `lines` lines of word-like text, the same with every awk.
function random(n) {
    state = (state * 16807) % 2147483647
    return state % n
}
BEGIN {
    state = 1
    for (i = 0; i < 2000; i++)
        for (letters = 2 + random(7); letters > 0; letters--)
            words[i] = words[i] substr("eeettaaooiinnsshhrrdlcumwfgypbvk", 1 + random(32), 1)
    for (i = 0; i < lines; i++) {
        line = words[random(2000)]
        for (j = 0; j < 9; j++)
            line = line " " words[random(1 + random(2000))]
        print line
    }
}
