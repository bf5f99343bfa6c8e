
// Keeps results alive: the compiler cannot drop a store to a static field.
// Benchmarks written for VMB call these methods by name.
class Consumer {
    static lastBool: boolean = false;
    static lastByte: byte = 0;
    static lastChar: char = c'a';
    static lastShort: short = 0;
    static lastInt: int = 0;
    static lastLong: long = 0;
    static lastFloat: float = 0;
    static lastDouble: double = 0;
    static lastObject: NullishType = null;

    static consumeBool(value: boolean): void { Consumer.lastBool = value; }
    static consumeByte(value: byte): void { Consumer.lastByte = value; }
    static consumeChar(value: char): void { Consumer.lastChar = value; }
    static consumeShort(value: short): void { Consumer.lastShort = value; }
    static consumeInt(value: int): void { Consumer.lastInt = value; }
    static consumeLong(value: long): void { Consumer.lastLong = value; }
    static consumeFloat(value: float): void { Consumer.lastFloat = value; }
    static consumeDouble(value: double): void { Consumer.lastDouble = value; }
    static consumeObj(value: NullishType): void { Consumer.lastObject = value; }
    static consumeObjs(value: Object[]): void { Consumer.lastObject = value; }
    static consumeString(value: string): void { Consumer.lastObject = value; }

    static consume(value: boolean): void { Consumer.consumeBool(value); }
    static consume(value: byte): void { Consumer.consumeByte(value); }
    static consume(value: char): void { Consumer.consumeChar(value); }
    static consume(value: short): void { Consumer.consumeShort(value); }
    static consume(value: int): void { Consumer.consumeInt(value); }
    static consume(value: long): void { Consumer.consumeLong(value); }
    static consume(value: float): void { Consumer.consumeFloat(value); }
    static consume(value: double): void { Consumer.consumeDouble(value); }
    static consume(value: NullishType): void { Consumer.consumeObj(value); }
}
