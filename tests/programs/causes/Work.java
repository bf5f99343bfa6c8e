import java.util.ArrayList;

public class Work {
  static long sink;
  static ArrayList<byte[]> kept = new ArrayList<>();

  static void major(int steps) {
    for (int step = 0; step < steps; step++) sink = (sink * 31) ^ step;
  }

  static void table() {
    kept.add(new byte[2000]);
  }

  static void minor(int steps, int heap) {
    for (int step = 0; step < steps; step++) sink = (sink * 33) ^ step;
    for (int block = 0; block < heap; block++) kept.add(new byte[500]);
  }

  public static void main(String[] words) {
    int work = Integer.parseInt(System.getenv("WORK")), heap = Integer.parseInt(System.getenv("HEAP"));
    for (int call = 0; call < 10000; call++) {
      major(15000);
      table();
      minor(1000 * work, heap);
    }
  }
}
