public class Work {
  static long inner(int count) {
    long sum = 0;
    for (int index = 0; index < count; index++) sum = (sum * 31 + index) % 1000003;
    return sum;
  }

  static long outer() {
    long sum = 0;
    for (int round = 0; round < 300; round++) sum += inner(1000000);
    return sum;
  }

  public static void main(String[] arguments) {
    System.exit(outer() == 0 ? 1 : 0);
  }
}
