package dev.windowlimit.internal.model;

import java.util.List;

/** Says where in a request a value stands. {@code toString()} is its canonical spelling. */
public sealed interface Selector {

  /** A header, named in lower case. */
  record Header(String name) implements Selector {
    @Override
    public String toString() {
      return "header:" + name;
    }
  }

  /** A field of the query string. */
  record Query(String name) implements Selector {
    @Override
    public String toString() {
      return "query:" + name;
    }
  }

  /** A field of a URL-encoded or multipart form. */
  record Form(String name) implements Selector {
    @Override
    public String toString() {
      return "form:" + name;
    }
  }

  /** A variable of the route's {@code Path} or {@code Host} predicate. */
  record Path(String name) implements Selector {
    @Override
    public String toString() {
      return "path:" + name;
    }
  }

  /** The keys that lead to values in a JSON body, through any arrays on the way. */
  record Json(List<String> keys) implements Selector {

    /** The key that stands for every member of an object. */
    public static final String ANY = "*";

    public Json {
      keys = List.copyOf(keys);
    }

    @Override
    public String toString() {
      return "json:" + String.join(".", keys);
    }
  }

  /** The address of the socket's peer. */
  record Ip() implements Selector {
    @Override
    public String toString() {
      return "ip";
    }
  }

  /** The name of the authenticated caller. */
  record Principal() implements Selector {
    @Override
    public String toString() {
      return "principal";
    }
  }

  /** The route's id, or the name of a sender in Java. */
  record Route() implements Selector {
    @Override
    public String toString() {
      return "route";
    }
  }

  /** The key that the {@code KeyResolver} bean of this name gives. */
  record Bean(String name) implements Selector {
    @Override
    public String toString() {
      return "bean:" + name;
    }
  }
}
